/* The options of the commands that list and control jobs. One table for each command drives its
 * command line, its environment variables, its --help, its man page and its
 * completion. As with Slurm, long names may be cut short, letters cluster, and options may follow
 * operands. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

#include "cmd/common/diagnostics.h"
#include "cmd/common/help.h"

/* Stores `value`, which is NULL if there was none and outlives the command, in one member of the
 * command's settings. On bad input it reports why and returns false. */
typedef bool flag_setter(void *member, const char *value);

/* A table is an array of these that ends in one with no names. */
typedef struct {
	const char *names;    /* "user|users" */
	char letter;          /* or 0 */
	const char *argument; /* "LIST", or "[LIST]" if it can be left out; NULL for none */
	flag_setter *set;     /* NULL refuses the option by name */
	size_t offset;        /* of the member */
	const char *help;     /* NULL leaves it out of --help */
	const char *variable; /* applies unless the option is given */
} flag;

typedef struct {
	const char *operands; /* for the usage line */
	const char *summary;
	const flag *flags;
	void (*add_help)(help_page *page); /* what follows the options; may be NULL */
} flag_table;

/* True if the command should go on, with *operands pointing into argv. Otherwise *status is its
 * exit status: --help or --version has been answered, or an error reported. */
bool flags_parse(const flag_table *table, int argc, char **argv, void *settings, char ***operands,
		 int *status);
void flags_print_help(const flag_table *table);

flag_setter flag_set_true;  /* bool */
flag_setter flag_set_text;  /* const char * */
flag_setter flag_set_count; /* uint32_t, from 1 */
/* For an option that asks for what always holds, such as --all where nothing is hidden. */
flag_setter flag_accept;

/* These add to a set of strings, a GHashTable * that they make if it is NULL. */
flag_setter flag_add_word;
flag_setter flag_add_words; /* set apart by commas */
flag_setter flag_add_hosts; /* a host list */

/* Calls `set` for each word of a list with commas. The words do not outlive the call. */
bool flag_each_word(void *member, const char *list, flag_setter *set);

/* Reports an error and a hint, and returns false. */
bool refuse(const char *hint, const char *format, ...) G_GNUC_PRINTF(2, 3);
