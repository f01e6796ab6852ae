#include "format/field.h"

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

cell field_get_member(const row *at, const void *member)
{
	const field_member *which = member;
	const void *messages[] = { at->job, at->job->spec, at->job->spec->shape };
	const void *value = (const char *)messages[which->message] + which->offset;
	if (which->type == MEMBER_TEXT)
		return (cell){ *(const char *const *)value, which->kind };
	int64_t number = which->type == MEMBER_INT32    ? *(const int32_t *)value
			 : which->type == MEMBER_UINT32 ? *(const uint32_t *)value
							: *(const int64_t *)value;
	if (!number && which->zero_is_none)
		return NO_CELL;
	if (which->kind == CELL_TIME)
		return cell_time(at, number);
	return (which->kind == CELL_DURATION ? cell_duration : cell_number)(at, number);
}

cell field_value(const field *which, const row *at)
{
	if (which->flags & (at->step ? FIELD_OF_JOB : FIELD_OF_STEP))
		return NO_CELL;
	if (which->get_for)
		return which->get_for(at, which->argument);
	return which->get ? which->get(at) : NO_CELL;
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
