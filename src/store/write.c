/* Batches of changes, and their commit. */
#include "core/states.h"
#include "store/internal.h"

#define LONG_FILE_BYTES 65536

#define CHANGES_IN_A_PART 512

typedef struct change change;
struct change {
	bool (*apply)(store *self, const change *what, GError **error);
	int64_t row;
	uint32_t id, attempt, uid, state, components;
	int64_t submit_us, end_us, array_id, array_task;
	job_row_kind kind;
	char *key; /* a request id, a node's name or a hash */
	char *name;
	GBytes *content;
	const char *sql; /* of run_statement */
	GBytes **fetched;
	store_change *other;
	void *data;
	GDestroyNotify free_data;
};

struct store_batch {
	GArray *changes;
	GAsyncQueue *parts;  /* of a stream: arrays of earlier changes, and last an empty one */
	GHashTable *dropped; /* hashes */
};

static void clear_change(void *data)
{
	change *what = data;
	if (what->free_data)
		what->free_data(what->data);
	g_free(what->key);
	g_free(what->name);
	g_clear_pointer(&what->content, g_bytes_unref);
}

static GArray *new_changes(void)
{
	return array_with_clear(sizeof(change), clear_change);
}

store_batch *store_batch_new(void)
{
	return NEW(store_batch, .changes = new_changes(),
		   .dropped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
}

void store_batch_free(store_batch *batch)
{
	if (!batch)
		return;
	g_hash_table_unref(batch->dropped);
	g_clear_pointer(&batch->parts, g_async_queue_unref);
	g_array_unref(batch->changes);
	g_free(batch);
}

bool store_batch_is_empty(const store_batch *batch)
{
	return batch->changes->len == 0 && !batch->parts;
}

void store_batch_begin_stream(store_batch *batch)
{
	batch->parts = g_async_queue_new_full((GDestroyNotify)g_array_unref);
}

void store_batch_end_stream(store_batch *batch)
{
	g_async_queue_push(batch->parts, new_changes());
}

static void add(store_batch *batch, const change *what)
{
	g_array_append_vals(batch->changes, what, 1);
	if (batch->parts && batch->changes->len >= CHANGES_IN_A_PART) {
		g_async_queue_push(batch->parts, batch->changes);
		batch->changes = new_changes();
	}
}

#define ADD(batch, ...) add(batch, &(change){ __VA_ARGS__ })

static bool apply_other(store *self, const change *what, GError **error)
{
	return what->other(self, what->data, error);
}

void store_add_change(store_batch *batch, store_change *apply, void *data, GDestroyNotify free_data)
{
	ADD(batch, apply_other, .other = apply, .data = data, .free_data = free_data);
}

/* A change that is one statement, in which ?1 is `id`, ?2 `key` and ?3 `content`. */
static bool run_statement(store *self, const change *what, GError **error)
{
	const char *types = what->content ? "itb" : what->key ? "it" : "i";
	return store_execute(self, error, what->sql, types, (int64_t)what->id, what->key,
			     what->content);
}

#define ADD_STATEMENT(batch, ...) ADD(batch, run_statement, .sql = __VA_ARGS__)

/* A failure takes back the whole commit, so OR FAIL can spare each statement a journal of its own.
 * An upsert would keep one all the same. */
static bool write_job(store *self, const change *what, GError **error)
{
	int64_t live = what->kind == JOB_ROW_LIVE;
	int64_t superseded = what->kind == JOB_ROW_SUPERSEDED;
	const char *state = job_state_name(what->state);
	if (!snapshots_keep(self, what->row, NO_STEP, error) ||
	    !patches_delete(self, what->row, error) ||
	    !store_execute(
		    self, error,
		    "UPDATE OR FAIL jobs SET live = ?, superseded = ?, state = ?, end_us = ?,"
		    " record = ?, array_task = nullif(?, -1), name = ? WHERE row = ?",
		    "iitibiti", live, superseded, state, what->end_us, what->content,
		    what->array_task, what->name, what->row))
		return false;
	return sqlite3_changes(self->db) ||
	       store_execute(self, error,
			     "INSERT OR FAIL INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
			     " nullif(?, -1), nullif(?, -1), ?)",
			     "iiiiiititiibiit", what->row, (int64_t)what->id,
			     (int64_t)what->attempt, live, superseded, (int64_t)what->components,
			     what->key, (int64_t)what->uid, state, what->submit_us, what->end_us,
			     what->content, what->array_id, what->array_task, what->name);
}

void store_drop_file(store_batch *batch, uint32_t job, const char *hash)
{
	ADD_STATEMENT(batch, "DELETE FROM file_uses WHERE hash = ?2 AND job = ?1", .id = job,
		      .key = g_strdup(hash));
	if (!g_hash_table_contains(batch->dropped, hash))
		g_hash_table_add(batch->dropped, g_strdup(hash));
}

void store_forget_long_file(store *self)
{
	g_clear_pointer(&self->long_hash, g_free);
	g_clear_pointer(&self->long_file, g_bytes_unref);
}

static bool purge_unused_files(store *self, const store_batch *batch, GError **error)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, batch->dropped);
	for (void *hash = NULL; g_hash_table_iter_next(&each, &hash, NULL);) {
		if (!store_execute(self, error,
				   "DELETE FROM files WHERE hash = ?1"
				   " AND NOT EXISTS (SELECT 1 FROM file_uses WHERE hash = ?1)",
				   "t", (const char *)hash))
			return false;
		self->needs_scrub |= sqlite3_changes(self->db) > 0;
		if (!g_strcmp0(hash, self->long_hash))
			store_forget_long_file(self);
	}
	return true;
}

void store_put_job(store_batch *batch, const JobRecord *record, job_row_kind kind)
{
	const ArrayPart *array = record->array;
	bool leads = record->het_offset == 0;
	bool was_asked_for = leads && record->attempt == 0 && (!array || array->job == record->id);
	ADD(batch, write_job, job_row(record->id, record->attempt), record->id, record->attempt,
	    record->uid, record->state, .components = leads ? MAX(record->het_size, 1) : 1,
	    .submit_us = record->submit_us, .end_us = record->end_us,
	    .array_id = array ? (int64_t)array->job : -1,
	    .array_task = array && array->has_task ? (int64_t)array->task : -1, .kind = kind,
	    .key = was_asked_for ? g_strdup(record->internal->request_id) : NULL,
	    .name = g_strdup(record->spec->name), .content = message_pack(record));
}

static bool write_array(store *self, const change *what, GError **error)
{
	return patches_delete(self, array_row(what->id), error) &&
	       store_execute(self, error, "INSERT OR REPLACE INTO arrays VALUES (?, ?)", "ib",
			     (int64_t)what->id, what->content);
}

void store_put_array(store_batch *batch, const ArrayRecord *record)
{
	ADD(batch, write_array, .id = record->id, .content = message_pack(record));
}

static bool write_step(store *self, const change *what, GError **error)
{
	return snapshots_keep(self, what->row, what->id, error) &&
	       store_execute(self, error, "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)",
			     "iiib", what->row, (int64_t)what->id,
			     (int64_t)!job_state_is_final(what->state), what->content);
}

void store_put_step(store_batch *batch, uint32_t job, uint32_t attempt, const StepRecord *record)
{
	ADD(batch, write_step, job_row(job, attempt), record->id, .state = record->state,
	    .content = message_pack(record));
}

void store_put_node(store_batch *batch, const NodeRecord *record)
{
	ADD_STATEMENT(batch, "INSERT OR REPLACE INTO nodes VALUES (?2, ?3)",
		      .key = g_strdup(record->name), .content = message_pack(record));
}

void store_drop_node(store_batch *batch, const char *name)
{
	ADD_STATEMENT(batch, "DELETE FROM nodes WHERE name = ?2", .key = g_strdup(name));
}

void store_put_text(store_batch *batch, const char *name, const char *text)
{
	ADD_STATEMENT(batch,
		      "INSERT INTO cluster VALUES (?2, CAST(?3 AS TEXT)) ON CONFLICT (name)"
		      " DO UPDATE SET text = excluded.text WHERE text != excluded.text",
		      .key = g_strdup(name), .content = g_bytes_new(text, strlen(text)));
}

void store_put_account(store_batch *batch, uint32_t id, const AccountRecord *record)
{
	ADD_STATEMENT(batch,
		      record ? "INSERT OR REPLACE INTO accounts VALUES (?1, ?3)"
			     : "DELETE FROM accounts WHERE id = ?1",
		      .id = id, .content = record ? message_pack(record) : NULL);
}

void store_put_reply(store_batch *batch, const char *key, GBytes *record)
{
	ADD_STATEMENT(batch,
		      record ? "INSERT INTO replies VALUES (?2, ?3)"
			       " ON CONFLICT (key) DO UPDATE SET record = ?3"
			     : "DELETE FROM replies WHERE key = ?2",
		      .key = g_strdup(key), .content = record ? g_bytes_ref(record) : NULL);
}

static bool write_file(store *self, const change *what, GError **error)
{
	return store_execute(self, error, "INSERT OR IGNORE INTO files VALUES (?, ?)", "tb",
			     what->key, what->content) &&
	       store_execute(self, error, "INSERT OR IGNORE INTO file_uses VALUES (?, ?)", "ti",
			     what->key, (int64_t)what->id);
}

char *store_hash_file(ProtobufCBinaryData content)
{
	return g_compute_checksum_for_data(G_CHECKSUM_SHA256, content.data, content.len);
}

void store_put_file(store_batch *batch, uint32_t job, const char *hash, ProtobufCBinaryData content)
{
	ADD(batch, write_file, .id = job, .key = g_strdup(hash),
	    .content = g_bytes_new(content.data, content.len));
}

static bool read_file(store *self, const change *what, GError **error)
{
	if (self->long_hash && !g_strcmp0(what->key, self->long_hash))
		return (*what->fetched = g_bytes_ref(self->long_file));
	g_autoptr(GError) why = NULL;
	g_autoptr(statement) query = store_prepare(
		self, &why, "SELECT content FROM files WHERE hash = ?", "t", what->key);
	if (store_next_row(self, query, &why)) {
		const void *content = sqlite3_column_blob(query, 0);
		*what->fetched = g_bytes_new(content, (size_t)sqlite3_column_bytes(query, 0));
	}
	if (*what->fetched && g_bytes_get_size(*what->fetched) >= LONG_FILE_BYTES) {
		store_forget_long_file(self);
		self->long_hash = g_strdup(what->key);
		self->long_file = g_bytes_ref(*what->fetched);
	}
	return !why || fail(error, ERROR_STORE, "%s", why->message);
}

void store_fetch_file(store_batch *batch, const char *hash, GBytes **content)
{
	ADD(batch, read_file, .key = g_strdup(hash), .fetched = content);
}

static bool apply_all(store *self, const GArray *changes, GError **error)
{
	FOR_ELEMENTS (const change *, what, changes) {
		if (!what->apply(self, what, error))
			return false;
	}
	return true;
}

/* Until this has returned true, the rest of the batch is the other thread's. */
static bool apply_stream(store *self, GAsyncQueue *parts, GError **error)
{
	while (parts) {
		g_autoptr(GArray) part = g_async_queue_pop(parts);
		if (part->len == 0)
			break;
		if (!apply_all(self, part, error))
			return false;
	}
	return true;
}

bool store_commit(store *self, store_batch *batch, GError **error)
{
	if (store_execute(self, error, "BEGIN", "") && apply_stream(self, batch->parts, error) &&
	    apply_all(self, batch->changes, error) && purge_unused_files(self, batch, error) &&
	    store_execute(self, error, "COMMIT", ""))
		return true;
	/* The log may have the script of a job that is now refused. */
	self->needs_scrub = true;
	/* SQLite may have rolled back already, and then this fails harmlessly. */
	store_execute(self, NULL, "ROLLBACK", "");
	return false;
}

bool store_commit_unsynced(store *self, store_batch *batch, GError **error)
{
	bool committed = store_run_script(self, "PRAGMA synchronous = NORMAL", error) &&
			 store_commit(self, batch, error);
	return store_run_script(self, "PRAGMA synchronous = FULL", committed ? error : NULL) &&
	       committed;
}
