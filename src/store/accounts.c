#include "store/accounts.h"

#include "store/internal.h"

typedef struct {
	int64_t id;
	GBytes *record;
} account_change;

static bool write_account(store *self, void *data, GError **error)
{
	const account_change *change = data;
	if (!change->record)
		return store_execute(self, error, "DELETE FROM accounts WHERE id = ?", "i",
				     change->id);
	return store_execute(self, error, "INSERT OR REPLACE INTO accounts VALUES (?, ?)", "ib",
			     change->id, change->record);
}

static void free_change(void *data)
{
	g_clear_pointer(&((account_change *)data)->record, g_bytes_unref);
	g_free(data);
}

void store_put_account(store_batch *batch, uint32_t id, const AccountRecord *record)
{
	account_change *change = g_new(account_change, 1);
	*change = (account_change){ id, record ? message_pack(record) : NULL };
	store_add_change(batch, write_account, change, free_change);
}

GPtrArray *store_read_accounts(store *self, GArray *ids, arena *pool, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GPtrArray) records = g_ptr_array_new();
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT id, record FROM accounts", "");
	while (!why && store_next_row(self, query, &why)) {
		uint32_t id = (uint32_t)sqlite3_column_int64(query, 0);
		const void *bytes = sqlite3_column_blob(query, 1);
		AccountRecord *record = message_unpack(pool, &account_record__descriptor, bytes,
						       (size_t)sqlite3_column_bytes(query, 1));
		if (!record)
			fail(&why, ERROR_STORE, "the store %s has a damaged account", self->path);
		g_ptr_array_add(records, record);
		g_array_append_val(ids, id);
	}
	if (!why)
		return g_steal_pointer(&records);
	g_propagate_error(error, g_steal_pointer(&why));
	return NULL;
}
