/* Text from users: made safe to show, and read as it was meant. */
#pragma once

#include "base/base.h"

/* Control characters, those that reverse a line's direction, and bytes that are not UTF-8 become
 * escapes (\n, \x1b), so that the text cannot drive a terminal or forge a line. */
void text_append_printable(GString *out, const char *text);
char *text_printable(const char *text);
/* How many bytes at the start are printable ASCII, and so one column each. */
size_t text_count_plain(const char *text);

/* Undoes what editors add, in place: UTF-16 becomes UTF-8, a byte-order mark goes, and CRLF, or CR
 * in a text with no LF, becomes LF. Binary data after the text stays as it is. */
void text_normalize(GString *text);

/* The one of `words` of which `text` is most likely a misspelling, whatever its case; or NULL. */
const char *text_nearest(const char *text, const char *const *words, size_t count);

/* Slurm's run-length form of counts by node: 2,2,1 is "2(x2),1". */
char *text_run_lengths(const uint32_t *counts, size_t length);

/* `bytes` random bytes from the kernel, in hexadecimal. */
char *text_random_hex(size_t bytes);

/* For hash tables of names that have no letter case, such as accounts. */
guint text_hash_any_case(const void *text);
gboolean text_equal_any_case(const void *a, const void *b);
