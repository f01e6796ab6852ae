#include "cmd/common/fields/field.h"

#include <stdio.h>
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

void field_print_names(const field *table)
{
	for (size_t i = 0; table[i].name; i++) {
		bool ends_line = (i + 1) % NAMES_PER_LINE == 0 || !table[i + 1].name;
		int width = printf("%s", table[i].name);
		if (g_ascii_isalpha(table[i].letter))
			width += printf(" (%%%c)", table[i].letter);
		if (ends_line)
			putchar('\n');
		else
			printf("%*s", MAX(NAME_WIDTH - width, 0) + 1, "");
	}
}
