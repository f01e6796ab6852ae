/* The format languages. */
#include "base/number.h"
#include "format/layout.h"

#define NAMED_WIDTH 20 /* of a column in -O that gives none */

static void clear_column(void *item)
{
	g_free(((column *)item)->literal);
}

static layout *layout_new(void)
{
	layout *self = NEW(layout, .columns = array_with_clear(sizeof(column), clear_column));
	return self;
}

void layout_free(layout *self)
{
	if (!self)
		return;
	g_array_unref(self->columns);
	g_free(self);
}

static void add_column(layout *self, column added)
{
	g_array_append_val(self->columns, added);
}

static void add_literal(layout *self, const char *text, size_t length)
{
	if (length)
		add_column(self, (column){ .literal = g_strndup(text, length) });
}

/* Adds the text before the next `stop`, and moves past that. False if there was none. */
static bool add_literal_until(layout *self, const char **text, char stop)
{
	const char *end = strchrnul(*text, stop);
	add_literal(self, *text, (size_t)(end - *text));
	*text = *end ? end + 1 : end;
	return *end;
}

/* Reads an optional `mark` and an optional width. Fails if that is too large. */
static bool scan_width(const char **text, char mark, bool *marked, uint32_t *width)
{
	uint64_t number = 0;
	*marked = **text == mark;
	*text += *marked;
	if (g_ascii_isdigit(**text) && !number_scan(text, LAYOUT_MAX_WIDTH, &number))
		return false;
	*width = (uint32_t)number;
	return true;
}

static layout *every_letter(const field *table)
{
	layout *self = layout_new();
	for (const char *letter = G_CSET_a_2_z G_CSET_A_2_Z; *letter; letter++) {
		const field *found = field_by_letter(table, *letter);
		if (!found)
			continue;
		add_literal(self, "|", self->columns->len > 0);
		add_column(self, (column){ found });
	}
	return self;
}

layout *layout_from_letters(const field *table, const char *format, GError **error)
{
	if (!g_ascii_strcasecmp(format, "%all"))
		return every_letter(table);
	g_autoptr(layout) self = layout_new();
	while (add_literal_until(self, &format, '%')) {
		const char *start = format;
		/* As in Slurm, a "%" with nothing of its own is dropped: ReFrame writes "%%i". */
		if (!*format || *format == '%')
			continue;
		column added = { 0 };
		if (scan_width(&format, '.', &added.right, &added.width)) {
			added.fitted = *format == '#';
			format += added.fitted;
			added.field = field_by_letter(table, *format);
		}
		if (!added.field)
			return fail_null(error, ERROR_INVALID,
					 "Invalid job format specification: %%%.*s",
					 (int)(format - start) + 1, start);
		add_column(self, added);
		format++;
	}
	return g_steal_pointer(&self);
}

static bool add_named(layout *self, const field *table, const char *word)
{
	const char *rest = strchrnul(word, ':');
	g_autofree char *name = g_strndup(word, (size_t)(rest - word));
	column added = { field_by_name(table, g_strstrip(name)), .width = NAMED_WIDTH };
	if (*rest == ':') {
		rest++;
		if (!scan_width(&rest, '.', &added.right, &added.width))
			return false;
	}
	if (!added.field)
		return false;
	add_column(self, added);
	add_literal(self, rest, strlen(rest));
	return true;
}

layout *layout_from_names(const field *table, const char *format, GError **error)
{
	if (!g_ascii_strcasecmp(format, "all"))
		return every_letter(table);
	g_autoptr(layout) self = layout_new();
	g_auto(GStrv) words = g_strsplit(format, ",", -1);
	for (char **word = words; *word; word++) {
		if (**word && !add_named(self, table, *word))
			return fail_null(error, ERROR_INVALID,
					 "Invalid job format specification: %s", *word);
	}
	return g_steal_pointer(&self);
}

static void add_listed(layout *self, const field *which, int width, const char *delimiter)
{
	column added = { which };
	if (self->ruled) {
		added.width = (uint32_t)ABS(width);
		added.right = width > 0;
	}
	add_column(self, added);
	add_column(self, (column){ .literal = g_strdup(delimiter) });
}

static bool add_list_word(layout *self, const field *table, const char *word, const char *delimiter)
{
	const char *rest = strchrnul(word, '%');
	g_autofree char *name = g_strndup(word, (size_t)(rest - word));
	bool left = false;
	uint32_t size = 0;
	bool sized = *rest == '%';
	rest += sized;
	if (!scan_width(&rest, '-', &left, &size) || *rest)
		return false;
	int width = left ? -(int)size : (int)size;
	if (!g_ascii_strcasecmp(name, "ALL")) {
		for (; table->name; table++)
			add_listed(self, table, sized ? width : table->width, delimiter);
		return true;
	}
	const field *found = field_by_prefix(table, name);
	if (found)
		add_listed(self, found, sized ? width : found->width, delimiter);
	return found;
}

layout *layout_from_list(const field *table, const char *format, const char *delimiter,
			 bool trailing, GError **error)
{
	g_autoptr(layout) self = layout_new();
	self->ruled = !delimiter;
	g_auto(GStrv) words = g_strsplit_set(format, ", \t\n", -1);
	for (char **word = words; *word; word++) {
		if (**word && !add_list_word(self, table, *word, delimiter ? delimiter : " "))
			return fail_null(error, ERROR_INVALID, "Invalid field requested: \"%s\"",
					 *word);
	}
	if (!self->columns->len)
		return fail_null(error, ERROR_INVALID, "Invalid field requested: \"%s\"", format);
	if (delimiter && !trailing)
		g_array_set_size(self->columns, self->columns->len - 1);
	return g_steal_pointer(&self);
}

layout *layout_from_template(const field *table, const char *template)
{
	layout *self = layout_new();
	while (add_literal_until(self, &template, '{')) {
		size_t length = strcspn(template, "}");
		g_autofree char *name = g_strndup(template, length);
		const field *found = field_by_name(table, name);
		g_assert(found && template[length]);
		add_column(self, (column){ found });
		template += length + 1;
	}
	return self;
}
