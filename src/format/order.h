/* Sorting rows by their fields. */
#pragma once

#include "format/field.h"

/* Reads "P,t,-p": letters or names, where "-" reverses one. The caller unrefs the result. */
GArray *order_parse(const field *table, const char *text, GError **error);

/* Rows that tie stay as they were. */
void order_sort(const GArray *order, GArray *rows);
/* Whether every key's field has this flag. */
bool order_needs_only(const GArray *order, unsigned mark);
