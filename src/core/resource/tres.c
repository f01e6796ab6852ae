#include "core/resource/tres.h"

static const struct {
	const char *name, *unit;
} fixed_rows[TRES_FIXED] = {
	[TRES_JOBS] = { NULL, "running job(s)" },
	[TRES_SUBMITTED] = { NULL, "job(s) that run or wait" },
	[TRES_CPU] = { "cpu", "CPU(s)" },
	[TRES_MEMORY] = { "mem", "MB of memory" },
	[TRES_NODE] = { "node", "node(s)" },
	[TRES_GPU] = { "gres/gpu", "GPU(s)" },
};

static GPtrArray *added_names;

tres_id tres_find(const char *prefix, const char *name)
{
	g_autofree char *whole = g_strconcat(prefix, name, NULL);
	added_names = added_names ? added_names : g_ptr_array_new();
	guint place = 0;
	return g_ptr_array_find_with_equal_func(added_names, whole, g_str_equal, &place)
		       ? TRES_FIXED + place
		       : TRES_UNKNOWN;
}

tres_id tres_intern(const char *prefix, const char *name)
{
	if (tres_find(prefix, name) == TRES_UNKNOWN)
		g_ptr_array_add(added_names, g_strconcat(prefix, name, NULL));
	return tres_find(prefix, name);
}

const char *tres_name(tres_id id)
{
	return id < TRES_FIXED ? fixed_rows[id].name : added_names->pdata[id - TRES_FIXED];
}

const char *tres_unit(tres_id id)
{
	return id < TRES_FIXED ? fixed_rows[id].unit : tres_name(id);
}

void tres_add(tres_vector *self, tres_id id, int64_t count)
{
	if (id >= self->length) {
		uint32_t length = MAX(id + 1, TRES_FIXED);
		self->of = g_renew(int64_t, self->of, length);
		memset(self->of + self->length, 0, (length - self->length) * sizeof(int64_t));
		self->length = length;
	}
	self->of[id] += count;
}

void tres_add_all(tres_vector *self, const tres_vector *other, int sign)
{
	if (!other)
		return;
	if (other->length > self->length)
		tres_add(self, other->length - 1, 0);
	for (tres_id id = 0; id < other->length; id++)
		self->of[id] += sign * other->of[id];
}

bool tres_covers(const tres_vector *self, const tres_vector *other)
{
	for (tres_id id = 0; other && id < other->length; id++) {
		if (other->of[id] && other->of[id] > tres_get(self, id))
			return false;
	}
	return true;
}

void tres_clear(tres_vector *self)
{
	g_free(self->of);
	*self = (tres_vector){ 0 };
}

void tres_free(void *self)
{
	tres_clear(self);
	g_free(self);
}
