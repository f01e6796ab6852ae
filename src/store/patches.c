/* The patches of core/job/patch.h. They are kept in order under their job's row number, or under
 * the negative of their array's id. Reading a record applies them, and storing it whole deletes
 * them, so no reader sees a record that lags behind the last commit. */
#include "store/patches.h"

#include "core/job/array.h"
#include "store/internal.h"

typedef struct {
	int64_t row;
	patch_kind kind;
	GBytes *content; /* a packed record, or a text with its final zero */
	int64_t due_us;
} stored_patch;

static void stored_patch_free(void *data)
{
	g_bytes_unref(((stored_patch *)data)->content);
	g_free(data);
}

/* A PATCH_RECORD has the number 0, so it replaces the one before. */
static bool write_patch(store *self, void *data, GError **error)
{
	const stored_patch *what = data;
	self->has_patches = true;
	if (what->row > 0 && !snapshots_keep(self, what->row, NO_STEP, error))
		return false;
	return store_execute(
		self, error,
		"INSERT OR REPLACE INTO patches VALUES (?1, (?2 > 0) * (SELECT"
		" coalesce(max(number), 0) + 1 FROM patches WHERE row = ?1), ?2, ?3, ?4)",
		"iibi", what->row, (int64_t)what->kind, what->content, what->due_us);
}

static void add_patch(store_batch *batch, stored_patch what)
{
	store_add_change(batch, write_patch, g_memdup2(&what, sizeof(what)), stored_patch_free);
}

void store_put_patch(store_batch *batch, const patch *what)
{
	int64_t row =
		what->job ? job_row(what->job->id, what->job->attempt) : array_row(what->array->id);
	add_patch(batch,
		  (stored_patch){ row, what->kind, g_bytes_new(what->text, strlen(what->text) + 1),
				  what->due_us });
}

void store_patch_job(store_batch *batch, const JobRecord *record)
{
	add_patch(batch, (stored_patch){ job_row(record->id, record->attempt), PATCH_RECORD,
					 message_pack(record) });
}

void store_patch_array(store_batch *batch, const ArrayRecord *record)
{
	add_patch(batch,
		  (stored_patch){ array_row(record->id), PATCH_RECORD, message_pack(record) });
}

bool patches_open(store *self, GError **error)
{
	g_autoptr(statement) query =
		store_prepare(self, error, "SELECT EXISTS (SELECT 1 FROM patches)", "");
	if (!store_next_row(self, query, error))
		return false;
	self->has_patches = sqlite3_column_int(query, 0);
	return true;
}

bool patches_delete(store *self, int64_t row, GError **error)
{
	return !self->has_patches ||
	       store_execute(self, error, "DELETE FROM patches WHERE row = ?", "i", row);
}

typedef struct {
	patch_kind kind;
	char *text;
	int64_t due_us;
} list_patch;

/* Gives the patches to a row's lists. If it has a PATCH_RECORD, that replaces *record. */
static GArray *read_patches(store *self, int64_t row, void **record, arena *pool, GError **why)
{
	const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)*record)->descriptor;
	GArray *found = g_array_new(FALSE, FALSE, sizeof(list_patch));
	g_autoptr(statement) query = store_prepare(
		self, why,
		"SELECT kind, content, due_us FROM patches WHERE row = ? ORDER BY number", "i",
		row);
	while (store_next_row(self, query, why)) {
		list_patch each = { sqlite3_column_int(query, 0),
				    .due_us = sqlite3_column_int64(query, 2) };
		const char *content = sqlite3_column_blob(query, 1);
		size_t size = (size_t)sqlite3_column_bytes(query, 1);
		if (each.kind == PATCH_RECORD) {
			*record = message_unpack(pool, type, content, size);
		} else {
			each.text = arena_adopt(pool, g_strndup(content ? content : "", size));
			g_array_append_val(found, each);
		}
	}
	return found;
}

/* `text` is a set of tasks, or NULL for none. */
static bool apply_to_tasks(const GArray *patches, char **text, arena *pool)
{
	g_auto(task_set) tasks = { 0 };
	if (*text && !task_set_parse(&tasks, *text, NULL))
		return false;
	FOR_ELEMENTS (const list_patch *, each, patches) {
		bool adds = each->kind == PATCH_TASKS_ADDED;
		if (!adds && each->kind != PATCH_TASKS_REMOVED)
			continue;
		g_auto(task_set) named = { 0 };
		if (!task_set_parse(&named, each->text, NULL))
			return false;
		(adds ? task_set_add_all : task_set_remove_all)(&tasks, &named);
	}
	*text = tasks.count ? arena_adopt(pool, task_set_format_short(&tasks)) : NULL;
	return true;
}

/* A patch names its condition, since a record leaves out those that are met. The last counts. */
static bool apply_to_dependency(const GArray *patches, JobRecord *record, arena *pool)
{
	g_autofree dependency *awaited = store_unpack_dependency(record);
	if (!awaited)
		return false;
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_ELEMENTS (list_patch *, each, patches)
		g_hash_table_insert(by_name, each->text, each);
	for (uint32_t i = 0; i < awaited->count; i++) {
		condition *item = &awaited->conditions[i];
		g_autofree char *name = condition_name(item);
		const list_patch *last = g_hash_table_lookup(by_name, name);
		if (!last || item->verdict != VERDICT_OPEN)
			continue;
		item->due_us = last->due_us;
		if (last->kind != PATCH_CONDITION_DUE)
			item->verdict =
				last->kind == PATCH_CONDITION_MET ? VERDICT_MET : VERDICT_FAILED;
	}
	store_pack_dependency(record, awaited, pool);
	return true;
}

static bool apply_to_job(const GArray *patches, const JobRecord *base, JobRecord *record,
			 arena *pool)
{
	if (!record || !record->internal || !record->array != !base->array)
		return false;
	record->dependency = base->dependency;
	record->internal->dependency_due_us = base->internal->dependency_due_us;
	record->internal->n_dependency_due_us = base->internal->n_dependency_due_us;
	char *tasks = base->array ? base->array->tasks : NULL;
	if (tasks)
		record->array->tasks = tasks;
	return !patches->len ||
	       ((!tasks || apply_to_tasks(patches, &record->array->tasks, pool)) &&
		(!record->dependency || apply_to_dependency(patches, record, pool)));
}

JobRecord *patches_apply_to_job(store *self, JobRecord *base, arena *pool, GError **why)
{
	if (!self->has_patches || base->state != JOB_PENDING || !(base->array || base->dependency))
		return base;
	void *record = base;
	g_autoptr(GArray) patches =
		read_patches(self, job_row(base->id, base->attempt), &record, pool, why);
	if (!*why && !apply_to_job(patches, base, record, pool))
		fail(why, ERROR_STORE, "the stored record of job %u is damaged", base->id);
	return record;
}

static bool apply_to_array(const GArray *patches, const ArrayRecord *base, ArrayRecord *record,
			   arena *pool)
{
	if (!record)
		return false;
	record->tasks = base->tasks;
	record->failed = base->failed;
	return !patches->len || apply_to_tasks(patches, &record->failed, pool);
}

ArrayRecord *patches_apply_to_array(store *self, ArrayRecord *base, arena *pool, GError **why)
{
	if (!self->has_patches)
		return base;
	void *record = base;
	g_autoptr(GArray) patches = read_patches(self, array_row(base->id), &record, pool, why);
	if (!*why && !apply_to_array(patches, base, record, pool))
		fail(why, ERROR_STORE, "the stored record of array %u is damaged", base->id);
	return record;
}

static void put_whole(store *self, int64_t row, store_batch *batch, GError **why)
{
	g_autoptr(arena) pool = arena_new();
	const ArrayRecord *array =
		row < 0 ? store_read_array(self, (uint32_t)-row, pool, why) : NULL;
	const JobRecord *record = row > 0 ? store_read_job(self, row, STEPS_NONE, pool, why) : NULL;
	if (array)
		store_put_array(batch, array);
	if (record)
		store_put_job(batch, record, JOB_ROW_LIVE);
}

bool store_merge_patches(store *self, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(store_batch) batch = store_batch_new();
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT DISTINCT row FROM patches", "");
	while (!why && store_next_row(self, query, &why))
		put_whole(self, sqlite3_column_int64(query, 0), batch, &why);
	if (why)
		return fail(error, ERROR_STORE, "%s", why->message);
	return store_batch_is_empty(batch) || store_commit(self, batch, error);
}

void store_pack_dependency(JobRecord *record, const dependency *source, arena *pool)
{
	JobPrivate *internal = record->internal;
	record->dependency = source ? arena_adopt(pool, dependency_format(source)) : NULL;
	internal->n_dependency_due_us = 0;
	if (!source)
		return;
	internal->dependency_due_us = arena_array(pool, int64_t, source->count);
	for (uint32_t i = 0; i < source->count; i++) {
		if (source->conditions[i].verdict != VERDICT_MET)
			internal->dependency_due_us[internal->n_dependency_due_us++] =
				source->conditions[i].due_us;
	}
}

dependency *store_unpack_dependency(const JobRecord *record)
{
	g_autofree dependency *parsed = dependency_parse(record->dependency, NULL);
	if (!parsed || parsed->count != record->internal->n_dependency_due_us)
		return NULL;
	for (uint32_t i = 0; i < parsed->count; i++)
		parsed->conditions[i].due_us = record->internal->dependency_due_us[i];
	return g_steal_pointer(&parsed);
}
