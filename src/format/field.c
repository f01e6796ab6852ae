#include "format/field.h"

#include <string.h>

#define NAMES_PER_LINE 4
#define NAME_WIDTH 22

const field *field_by_name(const field *table, const char *name)
{
	for (; table->name; table++) {
		if (!g_ascii_strcasecmp(table->name, name))
			return table;
	}
	return NULL;
}

const field *field_by_prefix(const field *table, const char *prefix)
{
	const field *found = field_by_name(table, prefix);
	for (; !found && *prefix && table->name; table++) {
		if (!g_ascii_strncasecmp(table->name, prefix, strlen(prefix)))
			found = table;
	}
	return found;
}

const field *field_by_letter(const field *table, char letter)
{
	for (; letter && table->name; table++) {
		if (table->letter == letter)
			return table;
	}
	return NULL;
}

cell field_value(const field *which, const row *at)
{
	if (!which->get || (which->flags & (at->step ? FIELD_OF_JOB : FIELD_OF_STEP)))
		return NO_CELL;
	return which->get(at);
}

const char *field_text(const field *which, const row *at, cell value)
{
	if (value.text)
		return value.text;
	return which->absent ? which->absent : at->style->no_text;
}

char *field_list_names(const field *table)
{
	GString *out = g_string_new(NULL);
	for (size_t i = 0, start = 0; table[i].name; i++) {
		if (i % NAMES_PER_LINE)
			g_string_append_printf(
				out, "%*s", MAX(NAME_WIDTH - (int)(out->len - start), 0) + 1, "");
		else if (i)
			g_string_append_c(out, '\n');
		start = out->len;
		g_string_append(out, table[i].name);
		if (g_ascii_isalpha(table[i].letter))
			g_string_append_printf(out, " (%%%c)", table[i].letter);
	}
	return g_string_free(out, FALSE);
}
