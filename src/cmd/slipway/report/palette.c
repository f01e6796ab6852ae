#include "cmd/slipway/report/palette.h"

#include "base/user.h"
#include "cmd/slipway/report/chart.h"

static const char *const styles[PALETTE_COLOURS + 1] = { "c0", "c1", "c2", "c3",
							 "c4", "c5", "c6", "rest" };

typedef struct {
	const char *key;
	double cpu_s;
} group;

static const char *key_of(const palette *self, const run *of)
{
	return self->by_user ? user_name(of->uid) : of->name;
}

static int most_first(const void *a, const void *b)
{
	double left = ((const group *)a)->cpu_s;
	double right = ((const group *)b)->cpu_s;
	return (left < right) - (left > right);
}

palette palette_choose(const GArray *runs)
{
	palette made = { 0 };
	const run *each = (const run *)runs->data;
	for (guint i = 1; i < runs->len; i++)
		made.by_user |= each[i].uid != each[0].uid;
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(group));
	for (guint i = 0; i < runs->len; i++) {
		group added = { key_of(&made, &each[i]) };
		guint k = 0;
		while (k < groups->len &&
		       !g_str_equal(g_array_index(groups, group, k).key, added.key))
			k++;
		if (k == groups->len)
			g_array_append_val(groups, added);
		g_array_index(groups, group, k).cpu_s +=
			span_seconds(each[i].ran) * (double)each[i].cpus;
	}
	g_array_sort(groups, most_first);
	for (; made.count < MIN(groups->len, PALETTE_COLOURS); made.count++)
		made.keys[made.count] = g_array_index(groups, group, made.count).key;
	made.has_rest = groups->len > made.count;
	return made;
}

const char *palette_style(const palette *self, const run *of)
{
	for (size_t i = 0; i < self->count; i++) {
		if (g_str_equal(self->keys[i], key_of(self, of)))
			return styles[i];
	}
	return styles[PALETTE_COLOURS];
}

void palette_add_keys(const palette *self, html *page)
{
	for (size_t i = 0; i < self->count; i++)
		html_add(page, "%s", chart_key(page, styles[i], html_name(page, self->keys[i])));
	if (self->has_rest)
		html_add(page, "%s", chart_key(page, styles[PALETTE_COLOURS], "others"));
}
