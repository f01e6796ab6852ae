/* A command's --help, read back into its parts. The text is laid out as helptext.h prints it:
 *
 *   Usage: NAME OPERANDS
 *   Prose, at the margin.
 *
 *   A title:
 *     -t, --time=TIME   an option; its text may go on
 *                       below
 *     term              any other entry
 *     a line with no such gap, which is kept as it is
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/arena.h"

typedef enum {
	PART_TITLE,
	PART_PROSE,
	PART_VERBATIM,
	PART_ENTRY,
	PART_OPTION
} part_kind;

typedef struct {
	part_kind kind;
	const char *term; /* of an entry or an option */
	const char *text; /* lines, of prose or of what is verbatim; otherwise one */

	/* Of an option. */
	char letter;
	const char *name;
	const char *value; /* "TIME"; NULL if it takes none */
	bool value_is_optional;
} topic_part;

typedef struct {
	const char *name;    /* "sbatch", "up"; "slipway" for the program itself */
	const char *summary; /* its line in the program's list of commands */
	bool is_slurm;
	const char *synopsis; /* what follows the name in the usage line */
	const topic_part *parts, *end;
} topic;

/* Fills in the synopsis and the parts. False if `help` has no usage line for self->name. */
bool topic_read(topic *self, const char *help, arena *pool);
bool topic_has_option(const topic *self, const char *name);

/* A word that picks what a command does, such as "show" and then "nodes" for scontrol. */
typedef struct {
	const char *before; /* the word that it follows, or "" */
	const char *word;
	const char *text;  /* may be "" */
	const char *title; /* of its list */
} topic_verb;

/* Those of the lists whose titles speak of commands or checks, each once. The caller frees the
 * array. */
GArray *topic_verbs(const topic *self, arena *pool);
