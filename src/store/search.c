/* Finding the rows that a query wants. A search is a list of sweeps, each along one index, and can
 * be left and taken up between commits. */
#include "base/task_set.h"
#include "store/internal.h"

#define ROWS_AT_ONCE 2048
/* A sweep adds one more: its key. */
#define SELECT_ROWS                                                                                \
	"SELECT row, live, superseded, uid, submit_us, end_us, name, array_id, array_task, "

job_place store_place(int64_t row, uint32_t array, int64_t task)
{
	if (!array)
		return (job_place){ row >> ATTEMPT_BITS << ATTEMPT_BITS, row };
	return (job_place){ job_row(array, task < 0 ? TASK_ID_MAX + 1 : (uint32_t)task), row };
}

int store_compare_places(const void *a, const void *b)
{
	const job_place *left = a;
	const job_place *right = b;
	if (left->order != right->order)
		return left->order < right->order ? -1 : 1;
	return (ABS(left->row) > ABS(right->row)) - (ABS(left->row) < ABS(right->row));
}

bool store_query_wants(const JobQuery *query, uint32_t uid, const char *name, int64_t submit_us)
{
	bool user_matches = query->n_uids == 0;
	for (size_t i = 0; i < query->n_uids; i++)
		user_matches |= query->uids[i] == uid;
	bool name_matches = query->n_names == 0 || !name;
	for (size_t i = 0; name && i < query->n_names; i++)
		name_matches |= !g_ascii_strcasecmp(query->names[i], name);
	return user_matches && name_matches &&
	       (!query->has_submitted_before_us || submit_us <= query->submitted_before_us);
}

static bool is_wanted(const JobQuery *wanted, const store_snapshot *snapshot, statement *query)
{
	const former_row *former = snapshot_find(snapshot, sqlite3_column_int64(query, 0), NO_STEP);
	bool is_live = former ? former->is_live : sqlite3_column_int(query, 1);
	bool is_superseded = former ? former->is_superseded : sqlite3_column_int(query, 2);
	return (!former || former->record) && (wanted->all_attempts || !is_superseded) &&
	       (is_live ? !snapshot : sqlite3_column_int64(query, 5) >= wanted->ended_after_us) &&
	       store_query_wants(wanted, (uint32_t)sqlite3_column_int64(query, 3),
				 (const char *)sqlite3_column_text(query, 6),
				 sqlite3_column_int64(query, 4));
}

/* It goes on after the row with that key. The parameters of `sql` are the four numbers, in order.
 */
typedef struct {
	const char *sql;
	int64_t key, row, id, last_key;
} sweep;

/* Each names all four parameters, so that all can be bound alike. */
static const char of_live[] = SELECT_ROWS "?4 FROM jobs INDEXED BY live_jobs"
					  " WHERE live AND row > ?2 ORDER BY row";
static const char of_ended[] =
	SELECT_ROWS "end_us FROM jobs INDEXED BY ended_jobs WHERE NOT live"
		    " AND (end_us, row) > (?1, ?2) AND end_us <= ?4 ORDER BY end_us, row";
/* A heterogeneous job's components have the ids that follow its leader's. */
static const char of_job[] =
	SELECT_ROWS "?4 FROM jobs WHERE row > ?2 AND row < ?3 +"
		    " ((SELECT components FROM jobs WHERE row = ?3) << " G_STRINGIFY(
			    ATTEMPT_BITS) ") ORDER BY row";
static const char of_waiting_tasks[] = SELECT_ROWS
	"?4 FROM jobs WHERE array_id = ?3 AND array_task IS NULL AND row > ?2 ORDER BY row";
static const char of_tasks[] =
	SELECT_ROWS "array_task FROM jobs WHERE array_id = ?3 AND (array_task, row) > (?1, ?2)"
		    " AND array_task <= ?4 ORDER BY array_task, row";

struct store_search {
	const JobQuery *wanted;
	GArray *sweeps, *places;
	guint swept;
};

#define ADD_SWEEP(self, ...) g_array_append_vals((self)->sweeps, &(sweep){ __VA_ARGS__ }, 1)

static void add_job(store_search *self, uint32_t id)
{
	ADD_SWEEP(self, of_job, .row = job_row(id, 0) - 1, .id = job_row(id, 0));
}

static void add_array(store_search *self, uint32_t id, uint32_t first, uint32_t last)
{
	ADD_SWEEP(self, of_waiting_tasks, .id = id);
	ADD_SWEEP(self, of_tasks, first, .id = id, .last_key = last);
}

store_search *store_search_new(const JobQuery *query, GError **error)
{
	g_autoptr(store_search) self = g_new(store_search, 1);
	*self = (store_search){ query, g_array_new(FALSE, FALSE, sizeof(sweep)),
				g_array_new(FALSE, FALSE, sizeof(job_place)) };
	for (size_t i = 0; i < query->n_jobs; i++) {
		add_job(self, query->jobs[i]);
		if (!query->raw_ids)
			add_array(self, query->jobs[i], 0, TASK_ID_MAX);
	}
	FOR_REPEATED (const Target *, part, query, array_parts) {
		g_auto(task_set) tasks = { 0 };
		if (!task_set_parse(&tasks, part->array_tasks ? part->array_tasks : "", error))
			return NULL;
		add_array(self, part->job, tasks.runs->first, task_set_last(&tasks));
	}
	if (!self->sweeps->len) {
		ADD_SWEEP(self, of_live);
		ADD_SWEEP(self, of_ended, query->ended_after_us, .last_key = INT64_MAX);
	}
	return g_steal_pointer(&self);
}

void store_search_free(store_search *self)
{
	if (!self)
		return;
	g_array_unref(self->sweeps);
	g_array_unref(self->places);
	g_free(self);
}

void store_search_set_live(store_search *self, GArray *places)
{
	g_array_unref(self->places);
	self->places = places;
}

static GArray *sort_distinct(GArray *places)
{
	g_array_sort(places, store_compare_places);
	GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(int64_t), places->len);
	FOR_ELEMENTS (const job_place *, each, places) {
		if (!rows->len || each->row != each[-1].row)
			g_array_append_val(rows, each->row);
	}
	return rows;
}

/* Returns how many rows it has passed, which is fewer than `most` only at the sweep's end. */
static unsigned sweep_on(store *source, const store_snapshot *snapshot, store_search *self,
			 unsigned most, GError **why)
{
	sweep *at = &g_array_index(self->sweeps, sweep, self->swept);
	if (snapshot && at->sql == of_live)
		return 0;
	g_autoptr(statement) query =
		store_prepare(source, why, at->sql, "iiii", at->key, at->row, at->id, at->last_key);
	unsigned passed = 0;
	for (; passed < most && store_next_row(source, query, why); passed++) {
		at->row = sqlite3_column_int64(query, 0);
		at->key = sqlite3_column_int64(query, 9);
		bool is_task = sqlite3_column_type(query, 8) != SQLITE_NULL;
		job_place found = store_place(at->row, (uint32_t)sqlite3_column_int64(query, 7),
					      is_task ? sqlite3_column_int64(query, 8) : -1);
		if (is_wanted(self->wanted, snapshot, query))
			g_array_append_val(self->places, found);
	}
	return passed;
}

GArray *store_search_on(store *source, const store_snapshot *snapshot, store_search *self,
			GError **error)
{
	GError *why = NULL;
	for (unsigned left = ROWS_AT_ONCE; self->swept < self->sweeps->len; self->swept++) {
		left -= sweep_on(source, snapshot, self, left, &why);
		if (why)
			g_propagate_error(error, why);
		if (why || !left)
			return NULL;
	}
	return sort_distinct(self->places);
}

GArray *store_find_jobs(store *self, const JobQuery *query, GError **error)
{
	GError *why = NULL;
	g_autoptr(store_search) search = store_search_new(query, &why);
	GArray *rows = NULL;
	while (!rows && !why)
		rows = store_search_on(self, NULL, search, &why);
	if (why)
		g_propagate_error(error, why);
	return rows;
}

GArray *store_find_live_jobs(store *self, GError **error)
{
	JobQuery query = { MESSAGE_OF(job_query), .ended_after_us = TIME_NEVER };
	return store_find_jobs(self, &query, error);
}

GArray *store_find_request(store *self, const char *request_id, uint32_t uid, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT id FROM jobs WHERE request_id = ? AND +uid = ?",
			      "ti", request_id, (int64_t)uid);
	if (store_next_row(self, query, &why)) {
		JobQuery job = { MESSAGE_OF(job_query),
				 .jobs = &(uint32_t){ (uint32_t)sqlite3_column_int64(query, 0) },
				 .n_jobs = 1, .raw_ids = true };
		return store_find_jobs(self, &job, error);
	}
	if (why)
		g_propagate_error(error, why);
	return why ? NULL : g_array_new(FALSE, FALSE, sizeof(int64_t));
}
