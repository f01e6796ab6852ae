#include "base/limits.h"
#include "config/loader.h"

void draft_table_init(draft_table *self, key_scope scope, void *defaults, guint draft_size)
{
	*self = (draft_table){ defaults, g_array_new(FALSE, FALSE, draft_size),
			       g_ptr_array_new_with_free_func(g_free),
			       g_hash_table_new(g_str_hash, g_str_equal) };
	keys_set_defaults(scope, defaults);
}

void draft_table_clear(draft_table *self)
{
	g_array_unref(self->drafts);
	g_hash_table_unref(self->places);
	g_ptr_array_unref(self->names);
}

bool draft_table_find(const draft_table *self, const char *name, uint32_t *place)
{
	void *value = NULL;
	bool found = g_hash_table_lookup_extended(self->places, name, NULL, &value);
	*place = GPOINTER_TO_UINT(value);
	return found;
}

void *draft_table_get(draft_table *self, const char *name, GError **error)
{
	uint32_t place = 0;
	if (is_default_line(name))
		return self->defaults;
	if (!draft_table_find(self, name, &place)) {
		if (!config_check_name(name, error))
			return NULL;
		place = self->names->len;
		if (place == CLUSTER_MAX_NODES) {
			fail(error, ERROR_INVALID, "there are more than the limit of %u", place);
			return NULL;
		}
		g_ptr_array_add(self->names, g_strdup(name));
		g_hash_table_insert(self->places, self->names->pdata[place],
				    GUINT_TO_POINTER(place));
		g_array_append_vals(self->drafts, self->defaults, 1);
	}
	return self->drafts->data + (size_t)place * g_array_get_element_size(self->drafts);
}
