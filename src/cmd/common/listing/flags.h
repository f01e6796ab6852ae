/* The options of the commands that list and control jobs. One table for each command drives its
 * command line, its environment variables, its --help, its man page and its
 * completion. As with Slurm, long names may be cut short, letters cluster, and options may follow
 * operands. */
#pragma once

#include "base/flags.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/help.h"

typedef struct {
	const char *operands; /* for the usage line */
	const char *summary;
	const flag *flags;
	void (*add_help)(help_page *page); /* what follows the options; may be NULL */
} flag_table;

/* The operands, in argv. Or NULL if the command is over, and *status is its exit
 * status: --help or --version has been answered, or an error reported. */
char **flags_parse(const flag_table *table, char **argv, void *settings, int *status);
void flags_print_help(const flag_table *table);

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
