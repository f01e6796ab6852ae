/* What --json prints on standard output. It is ASCII, so that no text can drive a terminal. */
#pragma once

#include <jansson.h>

/* For any text from users: a byte that is not UTF-8 becomes the four characters "\xNN", as in a
 * listing, where json_string would fail. NULL is null. */
json_t *json_text(const char *text);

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
