#include "format/layout.h"

#include "base/text.h"

static column *column_at(const layout *self, size_t index)
{
	return &g_array_index(self->columns, column, index);
}

static const char *header_of(const field *which)
{
	return which->header ? which->header : which->name;
}

/* How many bytes of the printable `text` fit in `limit` terminal columns, and how many of those
 * they take. */
static size_t measure(const char *text, size_t limit, size_t *width)
{
	const char *end = text;
	for (*width = 0; *end; end = g_utf8_next_char(end)) {
		size_t more = 1;
		if ((guchar)*end >= 0x80) {
			gunichar character = g_utf8_get_char(end);
			more = g_unichar_iszerowidth(character) ? 0
								: 1 + g_unichar_iswide(character);
		}
		if (*width + more > limit)
			break;
		*width += more;
	}
	return (size_t)(end - text);
}

static void append_repeated(GString *out, char character, size_t count)
{
	size_t start = out->len;
	g_string_set_size(out, start + count);
	memset(out->str + start, character, count);
}

typedef enum {
	TOO_WIDE_CUT,
	TOO_WIDE_MARKED,
	TOO_WIDE_KEPT,
} too_wide;

static void append_aligned(GString *out, const column *place, const char *text, too_wide rule)
{
	if (!place->width) {
		text_append_printable(out, text);
		return;
	}
	size_t plain = text_count_plain(text);
	if (!text[plain] && (plain <= place->width || rule == TOO_WIDE_CUT)) {
		size_t start = out->len;
		plain = MIN(plain, place->width);
		append_repeated(out, ' ', place->width);
		memcpy(out->str + start + (place->right ? place->width - plain : 0), text, plain);
		return;
	}
	g_autofree char *shown = text_printable(text);
	size_t width = 0;
	size_t length = measure(shown, rule == TOO_WIDE_KEPT ? SIZE_MAX : place->width, &width);
	if (shown[length] && rule == TOO_WIDE_MARKED) {
		length = measure(shown, place->width - 1, &width);
		shown[length++] = '+';
		width++;
	}
	size_t padding = place->width - MIN(width, place->width);
	append_repeated(out, ' ', place->right ? padding : 0);
	g_string_append_len(out, shown, (gssize)length);
	append_repeated(out, ' ', place->right ? 0 : padding);
}

/* As in Slurm. People count on a time being cut with no mark: Start%10 is the date. */
static too_wide rule_for(const layout *self, const column *place, cell value)
{
	if (value.kind == CELL_DURATION && (place->right || self->ruled))
		return TOO_WIDE_KEPT;
	return self->ruled && value.kind != CELL_TIME ? TOO_WIDE_MARKED : TOO_WIDE_CUT;
}

void layout_append_row(const layout *self, const row *at, GString *out)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		const column *place = column_at(self, i);
		if (!place->field) {
			g_string_append(out, place->literal);
			continue;
		}
		cell value = field_value(place->field, at);
		append_aligned(out, place, field_text(place->field, at, value),
			       rule_for(self, place, value));
	}
}

void layout_append_header(const layout *self, GString *out)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		const column *place = column_at(self, i);
		if (place->field)
			append_aligned(out, place, header_of(place->field), TOO_WIDE_CUT);
		else
			g_string_append(out, place->literal);
	}
	if (!self->ruled)
		return;
	g_string_append_c(out, '\n');
	for (size_t i = 0; i < self->columns->len; i++) {
		const column *place = column_at(self, i);
		if (place->field)
			append_repeated(out, '-', place->width);
		else
			g_string_append(out, place->literal);
	}
}

bool layout_has_flag(const layout *self, unsigned flags)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		const field *which = column_at(self, i)->field;
		if (which && (which->flags & flags))
			return true;
	}
	return false;
}

bool layout_has_letter(const layout *self, char letter)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		const field *which = column_at(self, i)->field;
		if (which && which->letter == letter)
			return true;
	}
	return false;
}

bool layout_is_filled(const layout *self, const row *at)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		const field *which = column_at(self, i)->field;
		if (which && !field_value(which, at).text)
			return false;
	}
	return true;
}

static void fit_column(column *place, const GArray *rows)
{
	size_t widest = MAX(place->width, strlen(header_of(place->field)));
	FOR_ELEMENTS (const row *, at, rows) {
		g_autofree char *shown =
			text_printable(field_text(place->field, at, field_value(place->field, at)));
		size_t width = 0;
		measure(shown, UINT32_MAX, &width);
		widest = MAX(widest, width);
	}
	place->width = (uint32_t)widest;
}

void layout_fit(layout *self, const GArray *rows)
{
	for (size_t i = 0; i < self->columns->len; i++) {
		if (column_at(self, i)->fitted)
			fit_column(column_at(self, i), rows);
	}
}
