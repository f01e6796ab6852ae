/* Printing scontrol's KEY=VALUE records. */
#include "cmd/slurm/scontrol/scontrol.h"

#include <stdio.h>

#include "format/layout.h"

row record_row(const scontrol *self)
{
	const cell_style style = output_style("(null)", "Unknown", false);
	return (row){ arena_copy(self->pool, &style, sizeof(style)), self->pool, clock_now_us() };
}

static void append_part(const record_part *part, const layout *columns, const row *at,
			GString *text)
{
	if (part->append)
		part->append(at, text);
	else if (part->otherwise && !layout_is_filled(columns, at))
		g_string_append(text, part->otherwise);
	else
		layout_append_row(columns, at, text);
}

static void print_document(const json_form *form, const GArray *rows)
{
	json_listing listing = { form->list };
	g_autoptr(document) json = document_new(form, NULL);
	for (size_t i = 0; i < rows->len; i++)
		json_listing_add(&listing, document_item(json, &g_array_index(rows, row, i)));
	json_listing_finish(&listing, true);
}

void record_print_rows(const scontrol *self, const json_form *form, const record_part *parts,
		       const GArray *rows)
{
	if (self->json) {
		print_document(form, rows);
		return;
	}
	g_autoptr(GPtrArray) layouts = g_ptr_array_new_with_free_func((GDestroyNotify)layout_free);
	for (const record_part *part = parts; part->template || part->append; part++)
		g_ptr_array_add(
			layouts,
			layout_from_template(form->table, part->template ? part->template : ""));
	for (size_t i = 0; i < rows->len; i++) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GString) text = g_string_new(NULL);
		row at = g_array_index(rows, row, i);
		at.pool = pool;
		for (size_t k = 0; k < layouts->len; k++) {
			if (self->details || !parts[k].detail)
				append_part(&parts[k], layouts->pdata[k], &at, text);
		}
		g_string_replace(text, "\n", self->one_line ? " " : "\n   ", 0);
		printf("%s\n%s", text->str, self->one_line ? "" : "\n");
	}
}

void record_say(const scontrol *self, const char *format, ...)
{
	if (!self->quiet)
		say_on(self->json ? stderr : stdout, FORMATTED(format));
}
