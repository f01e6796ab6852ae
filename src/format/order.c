#include "format/order.h"

typedef struct {
	const field *field;
	bool falling;
} sort_key;

/* Values are worked out once for each row, not for each comparison. */
typedef struct {
	const row *at;
	cell *values;
} keyed_row;

static bool add_keys(GArray *order, const field *table, const char *word)
{
	sort_key key = { .falling = *word == '-' };
	key.field = field_by_name(table, word + (*word == '-' || *word == '+'));
	if (key.field) {
		g_array_append_val(order, key);
		return true;
	}
	for (; *word; word++) {
		key.falling = *word == '-';
		word += *word == '-' || *word == '+';
		key.field = field_by_letter(table, *word);
		if (!key.field)
			return false;
		g_array_append_val(order, key);
	}
	return true;
}

GArray *order_parse(const field *table, const char *text, GError **error)
{
	g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(sort_key));
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	for (char **word = words; *word; word++) {
		if (!add_keys(order, table, *word))
			return fail_null(error, ERROR_INVALID, "Invalid sort specification: %s",
					 *word);
	}
	return g_steal_pointer(&order);
}

bool order_needs_only(const GArray *order, unsigned mark)
{
	for (guint i = 0; i < order->len; i++) {
		if (!(g_array_index(order, sort_key, i).field->flags & mark))
			return false;
	}
	return true;
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const keyed_row *a = first;
	const keyed_row *b = second;
	const GArray *order = context;
	for (size_t i = 0; i < order->len; i++) {
		int difference = cell_compare(&a->values[i], &b->values[i]);
		if (difference)
			return g_array_index(order, sort_key, i).falling ? -difference : difference;
	}
	return 0;
}

void order_sort(const GArray *order, GArray *rows)
{
	if (rows->len < 2)
		return;
	g_autoptr(arena) pool = arena_new();
	keyed_row *keyed = arena_array(pool, keyed_row, rows->len);
	bool is_sorted = true;
	for (size_t i = 0; i < rows->len; i++) {
		keyed[i].at = &g_array_index(rows, row, i);
		keyed[i].values = arena_array(pool, cell, order->len);
		row scratch = *keyed[i].at;
		scratch.pool = pool;
		for (size_t k = 0; k < order->len; k++)
			keyed[i].values[k] =
				field_value(g_array_index(order, sort_key, k).field, &scratch);
		is_sorted &= !i || compare_rows(&keyed[i - 1], &keyed[i], (void *)order) <= 0;
	}
	if (is_sorted)
		return;
	g_qsort_with_data(keyed, (int)rows->len, sizeof(*keyed), compare_rows, (void *)order);
	row *sorted = arena_array(pool, row, rows->len);
	for (size_t i = 0; i < rows->len; i++)
		sorted[i] = *keyed[i].at;
	memcpy(rows->data, sorted, rows->len * sizeof(row));
}
