#include "cmd/slipway/energy/grid.h"

#include <stdio.h>

#include "base/text.h"

void grid_add_cell(grid *self, char *text, bool flush_left)
{
	if (!self->cells)
		self->cells = g_ptr_array_new_with_free_func(g_free);
	if (!self->columns)
		self->flush_left[self->cells->len] = flush_left;
	g_ptr_array_add(self->cells, text);
}

void grid_add_words(grid *self, const char *text)
{
	grid_add_cell(self, text_printable(text), true);
}

void grid_add_heading(grid *self, const char *text)
{
	grid_add_cell(self, text_printable(text), false);
}

void grid_end_headings(grid *self)
{
	self->columns = self->cells->len;
}

void grid_print(grid *self)
{
	glong widths[GRID_MAX_COLUMNS] = { 0 };
	for (guint i = 0; i < self->cells->len; i++)
		widths[i % self->columns] =
			MAX(widths[i % self->columns], g_utf8_strlen(self->cells->pdata[i], -1));
	g_autoptr(GString) line = g_string_new(NULL);
	for (guint i = 0; i < self->cells->len; i++) {
		size_t column = i % self->columns;
		const char *text = self->cells->pdata[i];
		int room = (int)(widths[column] - g_utf8_strlen(text, -1));
		bool left = self->flush_left[column];
		g_string_append_printf(line, "%*s%s%*s  ", left ? 0 : room, "", text,
				       left ? room : 0, "");
		if (column + 1 == self->columns) {
			puts(g_strchomp(line->str));
			g_string_truncate(line, 0);
		}
	}
	g_ptr_array_unref(self->cells);
}
