/* Reading records. */
#include "core/states.h"
#include "energy/ledger/ledger.h"
#include "store/internal.h"

/* From the first column of the row that `query` is at. */
static void add_record(store *self, statement *query, const ProtobufCMessageDescriptor *type,
		       GPtrArray *records, arena *pool, GError **why)
{
	const void *data = sqlite3_column_blob(query, 0);
	void *record = message_unpack(pool, type, data, (size_t)sqlite3_column_bytes(query, 0));
	if (record)
		g_ptr_array_add(records, record);
	else
		fail(why, ERROR_STORE, "the store %s has a damaged %s", self->path, type->name);
}

/* Takes over `query`. */
static GPtrArray *read_records(store *self, statement *query,
			       const ProtobufCMessageDescriptor *type, arena *pool, GError **why)
{
	g_autoptr(statement) in_use = query;
	GPtrArray *records = g_ptr_array_new();
	while (!*why && store_next_row(self, in_use, why))
		add_record(self, in_use, type, records, pool, why);
	return records;
}

static void *read_one(store *self, statement *query, const ProtobufCMessageDescriptor *type,
		      arena *pool, GError **why)
{
	g_autoptr(GPtrArray) found = read_records(self, query, type, pool, why);
	return found->len ? found->pdata[0] : NULL;
}

static void *unpack_former(const former_row *former, const ProtobufCMessageDescriptor *type,
			   arena *pool)
{
	ProtobufCBinaryData bytes = message_bytes(former->record);
	return message_unpack(pool, type, bytes.data, bytes.len);
}

static void read_steps(store *self, const store_snapshot *snapshot, int64_t row, step_choice choice,
		       step_range *page, JobRecord *job, arena *pool, GError **why)
{
	g_autoptr(statement) query =
		store_prepare(self, why,
			      "SELECT record, id FROM steps"
			      " WHERE job_row = ? AND id >= ? AND (live OR ?) ORDER BY id",
			      "iii", row, page->first, (int64_t)(choice == STEPS_ALL));
	GPtrArray *steps = g_ptr_array_new();
	for (size_t bytes = 0; !*why && !page->has_more && store_next_row(self, query, why);) {
		page->first = sqlite3_column_int64(query, 1);
		page->has_more = bytes >= page->most_bytes;
		const former_row *former = snapshot_find(snapshot, row, page->first);
		if (!page->has_more && !former)
			add_record(self, query, &step_record__descriptor, steps, pool, why);
		else if (!page->has_more && former->record)
			g_ptr_array_add(steps,
					unpack_former(former, &step_record__descriptor, pool));
		bytes += (size_t)sqlite3_column_bytes(query, 0);
	}
	job->n_steps = steps->len;
	job->steps = arena_adopt(pool, g_ptr_array_free(steps, FALSE));
}

JobRecord *read_job_row(store *self, int64_t row, arena *pool, GError **why)
{
	statement *query =
		store_prepare(self, why, "SELECT record FROM jobs WHERE row = ?", "i", row);
	JobRecord *job = read_one(self, query, &job_record__descriptor, pool, why);
	return job && job->internal ? patches_apply_to_job(self, job, pool, why) : job;
}

JobRecord *store_read_job_page(store *self, const store_snapshot *snapshot, int64_t row,
			       step_choice steps, step_range *page, arena *pool, GError **error)
{
	GError *why = NULL;
	page->has_more = false;
	const former_row *former = snapshot_find(snapshot, row, NO_STEP);
	JobRecord *job = !former          ? read_job_row(self, row, pool, &why)
			 : former->record ? unpack_former(former, &job_record__descriptor, pool)
					  : NULL;
	if (!why && (!job || !job->internal))
		fail(&why, job ? ERROR_STORE : ERROR_JOB_ID, "the store %s has lost job %u",
		     self->path, (uint32_t)(row >> ATTEMPT_BITS));
	else if (!why && steps != STEPS_NONE && job->state != JOB_PENDING)
		read_steps(self, snapshot, row, steps, page, job, pool, &why);
	if (!why)
		ledger_attach(self, job, pool, &why);
	return no_failure(why, error) ? job : NULL;
}

JobRecord *store_read_job(store *self, int64_t row, step_choice steps, arena *pool, GError **error)
{
	return store_read_job_page(self, NULL, row, steps, &(step_range){ 0, SIZE_MAX }, pool,
				   error);
}

JobRecord *store_read_latest(store *self, uint32_t id, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(
		self, &why,
		"SELECT record FROM jobs WHERE row BETWEEN ? AND ? ORDER BY row DESC LIMIT 1", "ii",
		job_row(id, 0), job_row(id, (1U << ATTEMPT_BITS) - 1));
	JobRecord *job = read_one(self, query, &job_record__descriptor, pool, &why);
	if (!why && job && job->internal)
		job = patches_apply_to_job(self, job, pool, &why);
	return no_failure(why, error) ? job : NULL;
}

ArrayRecord *store_read_array(store *self, uint32_t id, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(self, &why, "SELECT record FROM arrays WHERE id = ?", "i",
					 (int64_t)id);
	ArrayRecord *array = read_one(self, query, &array_record__descriptor, pool, &why);
	if (!why && array)
		array = patches_apply_to_array(self, array, pool, &why);
	return no_failure(why, error) ? array : NULL;
}

GPtrArray *store_read_nodes(store *self, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(self, &why, "SELECT record FROM nodes", "");
	g_autoptr(GPtrArray) nodes =
		read_records(self, query, &node_record__descriptor, pool, &why);
	return no_failure(why, error) ? g_steal_pointer(&nodes) : NULL;
}

GPtrArray *store_read_accounts(store *self, GArray *ids, arena *pool, GError **error)
{
	GError *why = NULL;
	g_autoptr(GPtrArray) records = g_ptr_array_new();
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT record, id FROM accounts", "");
	while (!why && store_next_row(self, query, &why)) {
		add_record(self, query, &account_record__descriptor, records, pool, &why);
		g_array_append_val(ids, (uint32_t){ (uint32_t)sqlite3_column_int64(query, 1) });
	}
	return no_failure(why, error) ? g_steal_pointer(&records) : NULL;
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
	return no_failure(why, error) ? g_steal_pointer(&found) : NULL;
}

GHashTable *store_read_texts(store *self, GError **error)
{
	GError *why = NULL;
	g_autoptr(GHashTable) texts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT name, text FROM cluster", "");
	while (store_next_row(self, query, &why))
		g_hash_table_insert(texts, g_strdup((const char *)sqlite3_column_text(query, 0)),
				    g_strdup((const char *)sqlite3_column_text(query, 1)));
	return no_failure(why, error) ? g_steal_pointer(&texts) : NULL;
}

bool store_read_last_job_id(store *self, uint32_t *id, GError **error)
{
	g_autoptr(statement) query = store_prepare(self, error, "SELECT max(row) FROM jobs", "");
	if (!store_next_row(self, query, error))
		return false;
	*id = (uint32_t)(sqlite3_column_int64(query, 0) >> ATTEMPT_BITS);
	return true;
}
