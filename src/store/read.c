/* Finding rows, and reading their records. */
#include "base/clock.h"
#include "base/task_set.h"
#include "store/internal.h"
#include "store/ledger.h"

#define ROW_COLUMNS "row, live, superseded, uid, submit_us, end_us, name, array_id, array_task"

static bool finish(GError *why, GError **error)
{
	if (why)
		g_propagate_error(error, why);
	return !why;
}

/* An array's tasks are listed together and in their own order, whatever ids they were given. */
typedef struct {
	int64_t order, row;
} place;

static GArray *rows_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(place));
}

static place place_of(statement *query)
{
	int64_t row = sqlite3_column_int64(query, 0);
	if (sqlite3_column_type(query, 7) == SQLITE_NULL)
		return (place){ row >> ATTEMPT_BITS << ATTEMPT_BITS, row };
	bool is_task = sqlite3_column_type(query, 8) != SQLITE_NULL;
	return (place){ sqlite3_column_int64(query, 7) << ATTEMPT_BITS |
				(is_task ? sqlite3_column_int64(query, 8) : TASK_ID_MAX + 1),
			row };
}

static bool is_wanted(const JobQuery *wanted, statement *query)
{
	bool user_matches = wanted->n_uids == 0;
	for (size_t i = 0; i < wanted->n_uids; i++)
		user_matches |= wanted->uids[i] == sqlite3_column_int64(query, 3);
	const char *name = (const char *)sqlite3_column_text(query, 6);
	bool name_matches = wanted->n_names == 0 || !name;
	for (size_t i = 0; name && i < wanted->n_names; i++)
		name_matches |= !g_ascii_strcasecmp(wanted->names[i], name);
	return user_matches && name_matches &&
	       (wanted->all_attempts || !sqlite3_column_int(query, 2)) &&
	       (sqlite3_column_int(query, 1) ||
		sqlite3_column_int64(query, 5) >= wanted->ended_after_us) &&
	       (!wanted->has_submitted_before_us ||
		sqlite3_column_int64(query, 4) <= wanted->submitted_before_us);
}

/* Takes over `query`, which selects ROW_COLUMNS. */
static void collect(store *self, statement *query, const JobQuery *wanted, GArray *rows,
		    GError **why)
{
	g_autoptr(statement) in_use = query;
	while (store_next_row(self, in_use, why)) {
		place found = place_of(in_use);
		if (is_wanted(wanted, in_use))
			g_array_append_val(rows, found);
	}
}

/* A heterogeneous job's components have the ids that follow its leader's. */
static void collect_job(store *self, uint32_t id, const JobQuery *wanted, GArray *rows,
			GError **why)
{
	collect(self,
		store_prepare(self, why,
			      "SELECT " ROW_COLUMNS " FROM jobs WHERE row >= ?1 AND row < ?1 +"
			      " ((SELECT components FROM jobs WHERE row = ?1) << " G_STRINGIFY(
				      ATTEMPT_BITS) ")",
			      "i", job_row(id, 0)),
		wanted, rows, why);
}

static void collect_array(store *self, uint32_t id, uint32_t first, uint32_t last,
			  const JobQuery *wanted, GArray *rows, GError **why)
{
	collect(self,
		store_prepare(self, why,
			      "SELECT " ROW_COLUMNS " FROM jobs WHERE array_id = ?1 AND"
			      " array_task BETWEEN ?2 AND ?3 UNION ALL SELECT " ROW_COLUMNS
			      " FROM jobs WHERE array_id = ?1 AND array_task IS NULL",
			      "iii", (int64_t)id, (int64_t)first, (int64_t)last),
		wanted, rows, why);
}

static void collect_part(store *self, const Target *part, const JobQuery *wanted, GArray *rows,
			 GError **why)
{
	g_auto(task_set) tasks = { 0 };
	if (task_set_parse(&tasks, part->array_tasks ? part->array_tasks : "", why))
		collect_array(self, part->job, tasks.runs->first, task_set_last(&tasks), wanted,
			      rows, why);
}

static int by_place(const void *a, const void *b)
{
	const place *left = a;
	const place *right = b;
	if (left->order != right->order)
		return left->order < right->order ? -1 : 1;
	return (left->row > right->row) - (left->row < right->row);
}

static GArray *sort_distinct(GArray *places)
{
	g_array_sort(places, by_place);
	GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(int64_t), places->len);
	const place *each = (const place *)places->data;
	for (guint i = 0; i < places->len; i++) {
		if (!i || each[i].row != each[i - 1].row)
			g_array_append_val(rows, each[i].row);
	}
	return rows;
}

GArray *store_find_jobs(store *self, const JobQuery *query, GError **error)
{
	g_autoptr(GArray) rows = rows_new();
	GError *why = NULL;
	for (size_t i = 0; !why && i < query->n_jobs; i++) {
		collect_job(self, query->jobs[i], query, rows, &why);
		if (!why && !query->raw_ids)
			collect_array(self, query->jobs[i], 0, TASK_ID_MAX, query, rows, &why);
	}
	for (size_t i = 0; !why && i < query->n_array_parts; i++)
		collect_part(self, query->array_parts[i], query, rows, &why);
	if (query->n_jobs == 0 && query->n_array_parts == 0)
		collect(self,
			store_prepare(self, &why,
				      "SELECT " ROW_COLUMNS
				      " FROM jobs INDEXED BY live_jobs WHERE live"
				      " UNION ALL SELECT " ROW_COLUMNS " FROM jobs"
				      " INDEXED BY ended_jobs WHERE NOT live AND end_us >= ?",
				      "i", query->ended_after_us),
			query, rows, &why);
	return finish(why, error) ? sort_distinct(rows) : NULL;
}

GArray *store_find_live_jobs(store *self, GError **error)
{
	JobQuery query = JOB_QUERY__INIT;
	query.ended_after_us = TIME_NEVER;
	return store_find_jobs(self, &query, error);
}

GArray *store_find_request(store *self, const char *request_id, uint32_t uid, GError **error)
{
	g_autoptr(GArray) rows = rows_new();
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT id FROM jobs WHERE request_id = ? AND +uid = ?",
			      "ti", request_id, (int64_t)uid);
	if (store_next_row(self, query, &why))
		collect_job(self, (uint32_t)sqlite3_column_int64(query, 0),
			    &(JobQuery)JOB_QUERY__INIT, rows, &why);
	return finish(why, error) ? sort_distinct(rows) : NULL;
}

/* Takes over `query`, whose first column is a record. */
static GPtrArray *read_records(store *self, statement *query,
			       const ProtobufCMessageDescriptor *type, arena *pool, GError **why)
{
	g_autoptr(statement) in_use = query;
	GPtrArray *records = g_ptr_array_new();
	while (!*why && store_next_row(self, in_use, why)) {
		const void *data = sqlite3_column_blob(in_use, 0);
		void *record =
			message_unpack(pool, type, data, (size_t)sqlite3_column_bytes(in_use, 0));
		if (record)
			g_ptr_array_add(records, record);
		else
			fail(why, ERROR_STORE, "the store %s has a damaged %s", self->path,
			     type->name);
	}
	return records;
}

static void *read_one(store *self, statement *query, const ProtobufCMessageDescriptor *type,
		      arena *pool, GError **why)
{
	g_autoptr(GPtrArray) found = read_records(self, query, type, pool, why);
	return found->len ? found->pdata[0] : NULL;
}

static void read_steps(store *self, int64_t row, step_choice choice, JobRecord *job, arena *pool,
		       GError **why)
{
	statement *query = store_prepare(
		self, why, "SELECT record FROM steps WHERE job_row = ? AND (live OR ?) ORDER BY id",
		"ii", row, (int64_t)(choice == STEPS_ALL));
	GPtrArray *steps = read_records(self, query, &step_record__descriptor, pool, why);
	job->n_steps = steps->len;
	job->steps = arena_adopt(pool, g_ptr_array_free(steps, FALSE));
}

JobRecord *store_read_job(store *self, int64_t row, step_choice steps, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query =
		store_prepare(self, &why, "SELECT record FROM jobs WHERE row = ?", "i", row);
	JobRecord *job = read_one(self, query, &job_record__descriptor, pool, &why);
	if (!why && (!job || !job->internal))
		fail(&why, ERROR_STORE, "the store %s has lost job %u", self->path,
		     (uint32_t)(row >> ATTEMPT_BITS));
	else if (!why && steps != STEPS_NONE)
		read_steps(self, row, steps, job, pool, &why);
	if (!why)
		ledger_attach(self, job, pool, &why);
	return finish(why, error) ? job : NULL;
}

JobRecord *store_read_latest(store *self, uint32_t id, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(
		self, &why,
		"SELECT record FROM jobs WHERE row BETWEEN ? AND ? ORDER BY row DESC LIMIT 1", "ii",
		job_row(id, 0), job_row(id, (1U << ATTEMPT_BITS) - 1));
	JobRecord *job = read_one(self, query, &job_record__descriptor, pool, &why);
	return finish(why, error) ? job : NULL;
}

ArrayRecord *store_read_array(store *self, uint32_t id, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(self, &why, "SELECT record FROM arrays WHERE id = ?", "i",
					 (int64_t)id);
	ArrayRecord *array = read_one(self, query, &array_record__descriptor, pool, &why);
	return finish(why, error) ? array : NULL;
}

GPtrArray *store_read_nodes(store *self, arena *pool, GError **error)
{
	GError *why = NULL;
	statement *query = store_prepare(self, &why, "SELECT record FROM nodes", "");
	g_autoptr(GPtrArray) nodes =
		read_records(self, query, &node_record__descriptor, pool, &why);
	return finish(why, error) ? g_steal_pointer(&nodes) : NULL;
}

bool store_read_last_job_id(store *self, uint32_t *id, GError **error)
{
	g_autoptr(statement) query = store_prepare(self, error, "SELECT max(row) FROM jobs", "");
	if (!store_next_row(self, query, error))
		return false;
	*id = (uint32_t)(sqlite3_column_int64(query, 0) >> ATTEMPT_BITS);
	return true;
}
