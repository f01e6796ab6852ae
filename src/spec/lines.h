/* The text files that users write for these commands: scripts, host files and --multi-prog files.
 * They read the same whichever editor saved them. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* The lines of a small file, ending in NULL. Binary data is an error. */
char **lines_read(const char *path, GError **error);

typedef struct {
	const char *quotes;   /* the characters that quote */
	bool comment_in_word; /* "#" starts a comment also in the middle of a word */
} line_syntax;

typedef struct {
	char **words; /* ends in NULL */
	size_t count;
	size_t length;        /* of the line up to the end of its last word */
	char open_quote;      /* one that the line never closed */
	bool has_variable;    /* a "$NAME" that a shell would have expanded */
	bool has_typographic; /* a curly quote or an unusual space, outside quotes */
} split_line;

/* Splits at blanks. A backslash takes the next character as it is. */
split_line lines_split(arena *pool, const char *line, const line_syntax *syntax);
