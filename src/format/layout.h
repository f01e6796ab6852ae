/* A line's columns: reading each command's format language, and spelling rows by the result.
 * Values are made printable, and are measured and cut by terminal columns, never inside a
 * character. */
#pragma once

#include "format/field.h"

#define LAYOUT_MAX_WIDTH 65535

typedef struct {
	const field *field; /* NULL for literal text */
	char *literal;
	uint32_t width; /* 0 is the value's own */
	bool right;
	bool fitted; /* layout_fit widens it */
} column;

typedef struct {
	GArray *columns;
	bool ruled; /* a line of dashes under the header, and a "+" where a value is cut */
} layout;

/* "%.18i %9P|%j", or "%all". A "#" after the width, if any, makes the column fitted. */
layout *layout_from_letters(const field *table, const char *format, GError **error);
/* "JobID,Name:.8,State:|" */
layout *layout_from_names(const field *table, const char *format, GError **error);
/* "JobID,JobName%20,State%-12", or "ALL": a ruled table, or with a `delimiter` the values as they
 * are, where `trailing` puts one after the last too. */
layout *layout_from_list(const field *table, const char *format, const char *delimiter,
			 bool trailing, GError **error);
/* "JobId={JobID}". The template is the program's own, so a bad one is a bug. */
layout *layout_from_template(const field *table, const char *template);
void layout_free(layout *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(layout, layout_free)

/* Whether a column's field has one of these flags. */
bool layout_has_flag(const layout *self, unsigned flags);
bool layout_has_letter(const layout *self, char letter);
/* Whether every column has a value. */
bool layout_is_filled(const layout *self, const row *at);
/* Widens each fitted column to hold its header and its values in `rows`. */
void layout_fit(layout *self, const GArray *rows);

/* These add no newline at the end. */
void layout_append_header(const layout *self, GString *out);
void layout_append_row(const layout *self, const row *at, GString *out);
