#include "base/delta.h"
#include "unit.h"

static GByteArray *random_record(GRand *dice, int most_bytes)
{
	GByteArray *record = g_byte_array_new();
	/* Few letters, so that false matches are common. */
	int letters = g_rand_boolean(dice) ? 2 : 256;
	for (int left = g_rand_int_range(dice, 0, most_bytes); left > 0; left--)
		g_byte_array_append(record,
				    &(uint8_t){ (uint8_t)g_rand_int_range(dice, 0, letters) }, 1);
	return record;
}

static void edit(GRand *dice, GByteArray *record)
{
	guint at = (guint)g_rand_int_range(dice, 0, (int)record->len + 1);
	guint cut = (guint)g_rand_int_range(dice, 0, 20);
	g_autoptr(GByteArray) added = random_record(dice, 20);
	g_byte_array_remove_range(record, at, MIN(cut, record->len - at));
	g_array_insert_vals((GArray *)record, at, added->data, added->len);
}

static void every_record_comes_back_after_its_model_is_replaced(void **state)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	GBytes *model = NULL;
	for (int series = 0; series < 200; series++) {
		g_autoptr(GByteArray) record = random_record(dice, series % 2 ? 30 : 5000);
		for (int i = 0; i < 30; i++) {
			GBytes *whole = g_bytes_new(record->data, record->len);
			g_ptr_array_add(pairs, whole);
			g_ptr_array_add(pairs, delta_new(&model, whole));
			edit(dice, record);
		}
	}
	g_bytes_unref(model);
	for (guint i = 0; i < pairs->len; i += 2) {
		g_autoptr(arena) pool = arena_new();
		size_t size = 0;
		const void *data = delta_expand(pairs->pdata[i + 1], pool, &size);
		g_autoptr(GBytes) back = g_bytes_new(data, size);
		assert_true(g_bytes_equal(back, pairs->pdata[i]));
	}
}

static void a_record_like_the_model_costs_little_more_than_what_differs(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 0; i < 200; i++)
		g_string_append_printf(text, "%d,", i);
	g_autoptr(GBytes) model = g_bytes_new(text->str, text->len);
	g_string_insert(g_string_prepend(text, "another name"), 300, "another comment");
	g_autoptr(GBytes) whole = g_bytes_new(text->str, text->len);
	g_autoptr(GBytes) delta = delta_new(&model, whole);
	assert_in_range(g_bytes_get_size(delta), 27, 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_record_comes_back_after_its_model_is_replaced),
		cmocka_unit_test(a_record_like_the_model_costs_little_more_than_what_differs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
