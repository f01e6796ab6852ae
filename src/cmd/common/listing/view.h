/* The -o, -O, -S, -h and --json of squeue and sinfo: how rows become a listing. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "cmd/common/output.h"

typedef struct {
	const char *letters; /* -o */
	const char *names;   /* -O */
	const char *sort;
	bool no_header, json;
	bool unfold; /* a line for each task of an array */
} view_options;

typedef struct {
	layout *columns;
	GArray *order;
	bool header, unfold;
	document *json; /* NULL without --json */
	json_listing listing;
} view;

/* For the -o of sacct and sstat, whose lists add up in a GString *. */
flag_setter view_add_fields;

/* The answer to --helpformat. */
void view_print_field_names(const field *table);

/* The defaults apply where `options` say nothing. Reports bad options and returns false. */
bool view_open(view *self, const json_form *form, const view_options *options,
	       const char *default_letters, const char *default_sort);
void view_clear(view *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(view, view_clear)

/* Whether every field that it shows or sorts by has this flag. */
bool view_needs_only(const view *self, unsigned mark);
/* Sorts `rows`, and prints them on standard output. */
void view_print(view *self, GArray *rows);
/* Follows the rows of every cluster, and passes on whether all could be listed. */
bool view_finish(view *self, bool complete);
