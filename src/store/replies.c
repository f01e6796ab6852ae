#include "store/replies.h"

#include "store/internal.h"

typedef struct {
	char *key;
	GBytes *record;
} reply_change;

static bool write_reply(store *self, void *data, GError **error)
{
	const reply_change *change = data;
	if (!change->record)
		return store_execute(self, error, "DELETE FROM replies WHERE key = ?", "t",
				     change->key);
	return store_execute(self, error,
			     "INSERT INTO replies VALUES (?1, ?2)"
			     " ON CONFLICT (key) DO UPDATE SET record = ?2",
			     "tb", change->key, change->record);
}

static void free_change(void *data)
{
	reply_change *change = data;
	g_clear_pointer(&change->record, g_bytes_unref);
	g_free(change->key);
	g_free(change);
}

void store_put_reply(store_batch *batch, const char *key, GBytes *record)
{
	reply_change *change = g_new(reply_change, 1);
	*change = (reply_change){ g_strdup(key), record ? g_bytes_ref(record) : NULL };
	store_add_change(batch, write_reply, change, free_change);
}

GPtrArray *store_read_replies(store *self, GError **error)
{
	GError *why = NULL;
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT record FROM replies ORDER BY rowid", "");
	while (store_next_row(self, query, &why)) {
		const void *data = sqlite3_column_blob(query, 0);
		g_ptr_array_add(found, g_bytes_new(data, (size_t)sqlite3_column_bytes(query, 0)));
	}
	if (why)
		g_propagate_error(error, why);
	return why ? NULL : g_steal_pointer(&found);
}
