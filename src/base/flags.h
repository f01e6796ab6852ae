/* Tables of options, which store their values in a struct of settings. */
#pragma once

#include "base/scanner.h"

/* Stores `value`, which is NULL if there was none and outlives the command, in one member of the
 * command's settings. On bad input it reports why and returns false. */
typedef bool flag_setter(void *member, const char *value);

/* An option of any command or daemon, but for those of a job (spec/table.h). A table is an array of
 * these that ends in one with no names. */
typedef struct {
	const char *names;    /* "user|users" */
	char letter;          /* or 0 */
	const char *argument; /* "LIST", or "[LIST]" if it can be left out; NULL for none */
	flag_setter *set;     /* NULL refuses the option by name */
	size_t offset;        /* of the member */
	const char *help;     /* NULL leaves it out of --help */
	const char *variable; /* applies unless the option is given */
	unsigned commands;    /* where several share a table, a bit for each that has the option */
} flag;

flag_setter flag_set_true; /* bool */
flag_setter flag_set_text; /* const char * */
flag_setter flag_add_text; /* to a GPtrArray * */

void scanner_add_flag(scanner *self, const flag *row);
/* For a daemon: applies the options after argv[0], and returns the operands. NULL if a setter has
 * failed, or after it has said on standard error what else is wrong. */
char **flags_apply(const flag *table, char **argv, void *settings);
