/* Rows, JSON, and the lines around them that scripts know from Slurm. The JSON is ASCII, so that no
 * text can drive a terminal. */
#pragma once

#include <stdio.h>

#include "base/error.h"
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

/* A line in which users' text is made printable; the first takes over `text`, and the second
 * goes to standard output. */
void say_on(FILE *stream, char *text);
void say_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A line on standard error that, like some of Slurm's, does not begin with the command's name. */
void say_bare(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "DOING: Slurm's sentence" as such a line, then the hint. Returns false. */
bool say_bare_failure(const char *doing, const GError *error);
/* Slurm's line for an id that is not in the queue. Returns false. */
bool say_unknown_job(const char *doing, uint32_t job);

/* The line with the date and time that heads a long listing. */
void say_date(int64_t now_us);
/* Ends a round of --iterate, and waits for the next. False if the output is gone. */
bool say_end_of_round(uint32_t seconds);
