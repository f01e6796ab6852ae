/* A command's help, as parts. The command makes the page from its rows; --help prints it, and the
 * build writes the man page and the completions from the same parts (cmd/manual). */
#pragma once

#include "base/arena.h"

typedef enum {
	PART_TITLE,
	PART_PROSE,    /* a paragraph, at the margin */
	PART_VERBATIM, /* indented lines */
	PART_ENTRY,    /* a term, with its text beside or below it */
	PART_OPTION
} part_kind;

typedef struct {
	part_kind kind;
	const char *text;
	const char *term; /* of an entry or an option */
	int column;       /* where their text starts */

	/* Of an option. */
	char letter;
	const char *name;
	const char *value; /* "TIME"; NULL if it takes none */
	bool value_is_optional;
} help_part;

/* A word that picks what a command does, such as "show" and then "nodes" for scontrol. */
typedef struct {
	const char *before; /* the word that it follows, or "" */
	const char *word;
	const char *text; /* may be "" */
} help_verb;

/* It keeps the pointers that it is given. */
typedef struct {
	arena *pool;
	const char *synopsis; /* what follows the name in the usage line; "" for no such line */
	GArray *parts, *verbs;
	int column; /* for the entries that are added next */

	/* Only for the manual, from the command's row. */
	const char *name, *summary;
	bool is_slurm;
} help_page;

help_page *help_new(const char *synopsis, ...) G_GNUC_PRINTF(1, 2);
void help_free(help_page *page);
/* Prints the page on standard output, and frees it. */
void help_show(help_page *page);
/* From now on, help_show hands each page to `take` instead. */
void help_redirect(void (*take)(help_page *page, void *context), void *context);

/* Text that lives as long as the page. The second breaks words into indented lines. */
const char *help_printf(help_page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *help_indent(help_page *page, const char *words);

/* For a title, prose or verbatim lines. */
void help_add(help_page *page, part_kind kind, const char *text);
void help_add_entry(help_page *page, const char *term, const char *text);
/* `argument` is "", "=TIME", " TIME" or "[=TIME]". `letter` may be 0, and `variable` NULL. */
void help_add_option(help_page *page, char letter, const char *name, const char *argument,
		     const char *text, const char *variable);
/* An entry whose words a shell completes; with no `text`, a verbatim line. `verbs` and `nouns`
 * are choices, such as "list|show", and `nouns` may be NULL. */
void help_add_command(help_page *page, const char *verbs, const char *nouns, const char *usage,
		      const char *text);

#define help_begin(page) (&g_array_index((page)->parts, help_part, 0))
#define help_end(page) (help_begin(page) + (page)->parts->len)
