#include "cmd/common/listing/view.h"

#include "format/common.h"
#include "format/order.h"

#define ROWS_IN_POOL 16

bool view_add_fields(void *member, const char *value)
{
	g_string_append_printf(*(GString **)member, "%s,", value);
	return true;
}

bool view_open(view *self, const json_form *form, const view_options *options,
	       const char *default_letters, const char *default_sort)
{
	if (options->letters && options->names)
		return refuse("give one of them",
			      "-O (--Format) is incompatible with -o (--format)");
	g_autoptr(GError) error = NULL;
	const char *letters = options->letters ? options->letters : default_letters;
	self->unfold = options->unfold;
	const field *table = form->table;
	self->header = !options->no_header && !options->json;
	self->columns = options->names ? layout_from_names(table, options->names, &error)
				       : layout_from_letters(table, letters, &error);
	if (self->columns)
		self->order =
			order_parse(table, options->sort ? options->sort : default_sort, &error);
	self->listing = (json_listing){ form->list };
	if (options->json)
		self->json = document_new(form, options->letters || options->names ? self->columns
										   : NULL);
	return self->order || refuse("--helpformat lists the fields", "%s", error->message);
}

void view_clear(view *self)
{
	g_clear_pointer(&self->columns, layout_free);
	g_clear_pointer(&self->json, document_free);
	g_clear_pointer(&self->order, g_array_unref);
}

bool view_needs_only(const view *self, unsigned mark)
{
	for (guint i = 0; i < self->columns->columns->len; i++) {
		const field *shown = g_array_index(self->columns->columns, column, i).field;
		if (shown && !(shown->flags & mark))
			return false;
	}
	return !self->json && order_needs_only(self->order, mark);
}

static void print_row(const row *at, void *context)
{
	view *self = context;
	if (self->json)
		json_listing_add(&self->listing, document_item(self->json, at));
	else
		output_row(self->columns, at);
}

void view_print(view *self, GArray *rows)
{
	order_sort(self->order, rows);
	if (!self->json)
		layout_fit(self->columns, rows);
	if (self->header)
		output_header(self->columns);
	g_autoptr(arena) pool = NULL;
	for (size_t i = 0; i < rows->len; i++) {
		if (i % ROWS_IN_POOL == 0) {
			arena_free(pool);
			pool = arena_new();
		}
		row at = g_array_index(rows, row, i);
		at.pool = pool;
		if (self->unfold)
			array_each_task(&at, print_row, self);
		else
			print_row(&at, self);
	}
}

bool view_finish(view *self, bool complete)
{
	if (self->json)
		json_listing_finish(&self->listing, complete);
	return complete;
}

void view_print_field_names(const field *table)
{
	g_autofree char *names = field_list_names(table);
	puts(names);
}
