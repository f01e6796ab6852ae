/* What every file needs, and gets with any header of this folder: the parts of the C library that
 * do no I/O, GLib, the units of size and time, and loops over containers. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/limits.h"

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A struct from g_malloc, with these initializers. */
#define NEW(type, ...) ((type *)g_memdup2(&(type){ __VA_ARGS__ }, sizeof(type)))

/* Frees the text at *place, and puts a copy of `text` there. Either may be NULL. */
static inline void text_replace(char **place, const char *text)
{
	char *old = *place;
	*place = g_strdup(text);
	g_free(old);
}

/* A GArray whose elements start as zeroes, and are cleared when they are removed. */
static inline GArray *array_with_clear(guint element_size, GDestroyNotify clear)
{
	GArray *made = g_array_new(FALSE, TRUE, element_size);
	g_array_set_clear_func(made, clear);
	return made;
}

/* In a function whose last named parameter is a printf format: the text, from g_malloc. */
#define FORMATTED(format)                                                                          \
	__extension__({                                                                            \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		char *formatted = g_strdup_vprintf(format, args);                                  \
		va_end(args);                                                                      \
		formatted;                                                                         \
	})

/* FOR_POINTERS (const node *, each, nodes) { ... } runs over a GPtrArray, FOR_ELEMENTS over the
 * addresses of a GArray's elements, FOR_REPEATED over a repeated field of a message, FOR_LIST over
 * a GList, and FOR_VALUES over a GHashTable. `break` and `continue` work as usual, and an array may
 * grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): they are types and names */
#define FOR_INDEX(type, name, count, value)                                                        \
	for (size_t name##_at = 0, name##_once = 1; name##_once; name##_once = 0)                  \
		for (type name = NULL; name##_at < (count) && (name = (value), true); name##_at++)
#define FOR_POINTERS(type, name, array)                                                            \
	FOR_INDEX (type, name, (array)->len, (array)->pdata[name##_at])
#define FOR_ELEMENTS(type, name, array)                                                            \
	FOR_INDEX (type, name, (array)->len, (type)(void *)(array)->data + name##_at)
#define FOR_REPEATED(type, name, message, field)                                                   \
	FOR_INDEX (type, name, (message)->n_##field, (message)->field[name##_at])
#define FOR_LIST(type, name, head)                                                                 \
	for (const GList *name##_link = (head); name##_link; name##_link = NULL)                   \
		for (type name = NULL; name##_link && (name = name##_link->data, true);            \
		     name##_link = name##_link->next)
#define FOR_VALUES(type, name, table)                                                              \
	for (GHashTableIter name##_at,                                                             \
	     *name##_once = (g_hash_table_iter_init(&name##_at, table), &name##_at);               \
	     name##_once; name##_once = NULL)                                                      \
		for (type name = NULL; g_hash_table_iter_next(&name##_at, NULL, (void **)&name);)
/* NOLINTEND(bugprone-macro-parentheses) */
