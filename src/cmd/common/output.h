/* Rows and JSON on standard output. The JSON is ASCII, so that no text can drive a terminal. */
#pragma once

#include "format/document.h"

/* With what the user's variables say about times and lists of tasks. */
cell_style output_style(const char *no_text, const char *no_time, bool short_durations);

/* One line; for a ruled header, two. */
void output_header(const layout *columns);
void output_row(const layout *columns, const row *at);

/* A whole document, on one line. Takes over `value`. */
void json_print(json_t *value);

/* {"KEY": [ITEM, ...], ...} with an item a line, each printed as it comes. Nothing is printed
 * before the first item or the end, so a command that fails at once leaves no half document. */
typedef struct {
	const char *key;
	size_t count;
} json_listing;

/* Takes over `item`. */
void json_listing_add(json_listing *self, json_t *item);
/* The members of the object `rest`, which it takes over, follow the list. It may be NULL. */
void json_listing_end(json_listing *self, json_t *rest);
/* Ends it as Slurm's documents end; a further item starts anew. A failure before any item prints
 * nothing. */
void json_listing_finish(json_listing *self, bool complete);
