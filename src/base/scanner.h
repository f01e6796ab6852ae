/* The one scanner of options, for every command line and for #SBATCH lines. It follows the rules of
 * getopt_long, and has its words for what is wrong: a long name may be cut short, letters cluster,
 * and an optional value must touch its option. Unlike getopt, it has no global state. */
#pragma once

#include "base/base.h"

typedef enum {
	VALUE_NONE,
	VALUE_REQUIRED,
	VALUE_OPTIONAL
} value_rule;

typedef struct {
	const char *name; /* up to a '|' */
	char letter;      /* or 0; the last option that has a letter gets it */
	value_rule value;
	const void *row;   /* the caller's; the names of one row do not compete */
	const char *shown; /* its name in messages, if that is not `name` */
} scanner_option;

typedef struct {
	char *const *words; /* those that are left; ends in NULL */
	/* If this is set, options may follow operands, which are gathered here and end in NULL. It
	 * may be `words` itself. Otherwise the scan ends at the first operand. */
	char **operands;
	GArray *options;
	const char *letters; /* the rest of a cluster, or NULL between words */

	/* What the last call has found. */
	const char *word;
	const scanner_option *option;
	const char *value; /* part of the words, or NULL */
	char *problem;
} scanner;

typedef enum {
	SCAN_OPTION,
	SCAN_END,
	/* These have a `problem`, and the last two an `option`. */
	SCAN_UNKNOWN,
	SCAN_AMBIGUOUS,
	SCAN_EXTRA_VALUE,
	SCAN_MISSING_VALUE,
} scan_result;

/* The name may be several, as in "user|users". */
void scanner_add(scanner *self, scanner_option option);
scan_result scanner_next(scanner *self);
void scanner_clear(scanner *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scanner, scanner_clear)
