/* Finding the rows that a query wants. A search is a list of sweeps, each along one index, and can
 * be left and taken up between commits. Rows only move from the indexes that are swept first to
 * those that are swept later, so none is missed.
 *
 * The records are read later still. By then tasks may have left an array's waiting record for rows
 * of their own, which store_search_add_started finds. */
#include "base/clock.h"
#include "base/task_set.h"
#include "store/internal.h"

#define ROWS_AT_ONCE 2048
/* A sweep adds one more: its key. */
#define SELECT_ROWS                                                                                \
	"SELECT row, live, superseded, uid, submit_us, end_us, name, array_id, array_task, "

/* An array's tasks are listed together and in their own order, whatever ids they were given. */
typedef struct {
	int64_t order, row;
	uint32_t waiting_array; /* if it was found as a record of that array's waiting tasks */
} place;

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
	int64_t last_row;           /* of the store as the search began; 0 before that */
	GHashTable *newer_rows;     /* than that, which have been found */
	GHashTable *waiting_arrays; /* by the last of each one's waiting rows */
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
				g_array_new(FALSE, FALSE, sizeof(place)),
				.newer_rows = g_hash_table_new(NULL, NULL),
				.waiting_arrays = g_hash_table_new(NULL, NULL) };
	for (size_t i = 0; i < query->n_jobs; i++) {
		add_job(self, query->jobs[i]);
		if (!query->raw_ids)
			add_array(self, query->jobs[i], 0, TASK_ID_MAX);
	}
	for (size_t i = 0; i < query->n_array_parts; i++) {
		const Target *part = query->array_parts[i];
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
	g_hash_table_unref(self->newer_rows);
	g_hash_table_unref(self->waiting_arrays);
	g_free(self);
}

static int by_place(const void *a, const void *b)
{
	const place *left = a;
	const place *right = b;
	if (left->order != right->order)
		return left->order < right->order ? -1 : 1;
	return (left->row > right->row) - (left->row < right->row);
}

static GArray *sort_distinct(store_search *self)
{
	g_autoptr(GArray) places = self->places;
	self->places = g_array_new(FALSE, FALSE, sizeof(place));
	g_array_sort(places, by_place);
	GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(int64_t), places->len);
	const place *each = (const place *)places->data;
	for (guint i = 0; i < places->len; i++) {
		if (!i || each[i].row != each[i - 1].row)
			g_array_append_val(rows, each[i].row);
	}
	uint32_t later = 0;
	for (guint i = places->len; i-- > 0;) {
		if (!each[i].waiting_array || each[i].waiting_array == later)
			continue;
		later = each[i].waiting_array;
		g_hash_table_insert(self->waiting_arrays, GSIZE_TO_POINTER(each[i].row),
				    GUINT_TO_POINTER(later));
	}
	return rows;
}

/* Returns how many rows it has passed, which is fewer than `most` only at the sweep's end. */
static unsigned sweep_on(store *source, store_search *self, unsigned most, GError **why)
{
	sweep *at = &g_array_index(self->sweeps, sweep, self->swept);
	g_autoptr(statement) query =
		store_prepare(source, why, at->sql, "iiii", at->key, at->row, at->id, at->last_key);
	unsigned passed = 0;
	for (; passed < most && store_next_row(source, query, why); passed++) {
		place found = place_of(query);
		at->row = found.row;
		at->key = sqlite3_column_int64(query, 9);
		if (!is_wanted(self->wanted, query))
			continue;
		if (at->sql != of_job && sqlite3_column_type(query, 8) == SQLITE_NULL)
			found.waiting_array = (uint32_t)sqlite3_column_int64(query, 7);
		if (found.row > self->last_row)
			g_hash_table_add(self->newer_rows, GSIZE_TO_POINTER(found.row));
		g_array_append_val(self->places, found);
	}
	return passed;
}

static int64_t find_last_row(store *source, GError **why)
{
	g_autoptr(statement) query = store_prepare(source, why, "SELECT max(row) FROM jobs", "");
	return store_next_row(source, query, why) ? sqlite3_column_int64(query, 0) : 0;
}

GArray *store_search_on(store *source, store_search *self, GError **error)
{
	GError *why = NULL;
	if (!self->last_row)
		self->last_row = find_last_row(source, &why);
	for (unsigned left = ROWS_AT_ONCE; self->swept < self->sweeps->len; self->swept++) {
		left -= sweep_on(source, self, left, &why);
		if (why)
			g_propagate_error(error, why);
		if (why || !left)
			return NULL;
	}
	return sort_distinct(self);
}

bool store_search_add_started(store *source, store_search *self, GArray *rows, guint index,
			      GError **error)
{
	void *row = GSIZE_TO_POINTER(g_array_index(rows, int64_t, index));
	int64_t array = GPOINTER_TO_UINT(g_hash_table_lookup(self->waiting_arrays, row));
	GError *why = NULL;
	if (array && find_last_row(source, &why) > self->last_row) {
		g_autoptr(statement) query = store_prepare(
			source, &why,
			SELECT_ROWS
			"0 FROM jobs INDEXED BY array_tasks WHERE array_id = ? AND row > ?"
			" ORDER BY array_task IS NULL, array_task",
			"ii", array, self->last_row);
		g_autoptr(GArray) started = g_array_new(FALSE, FALSE, sizeof(int64_t));
		while (store_next_row(source, query, &why)) {
			int64_t found = sqlite3_column_int64(query, 0);
			if (!is_wanted(self->wanted, query) ||
			    !g_hash_table_add(self->newer_rows, GSIZE_TO_POINTER(found)))
				continue;
			g_array_append_val(started, found);
			if (sqlite3_column_type(query, 8) == SQLITE_NULL)
				g_hash_table_insert(self->waiting_arrays, GSIZE_TO_POINTER(found),
						    GUINT_TO_POINTER(array));
		}
		g_array_insert_vals(rows, index + 1, started->data, started->len);
	}
	if (why)
		g_propagate_error(error, why);
	return !why;
}

GArray *store_find_jobs(store *self, const JobQuery *query, GError **error)
{
	GError *why = NULL;
	g_autoptr(store_search) search = store_search_new(query, &why);
	GArray *rows = NULL;
	while (!rows && !why)
		rows = store_search_on(self, search, &why);
	if (why)
		g_propagate_error(error, why);
	return rows;
}

GArray *store_find_live_jobs(store *self, GError **error)
{
	JobQuery query = JOB_QUERY__INIT;
	query.ended_after_us = TIME_NEVER;
	return store_find_jobs(self, &query, error);
}

GArray *store_find_request(store *self, const char *request_id, uint32_t uid, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why, "SELECT id FROM jobs WHERE request_id = ? AND +uid = ?",
			      "ti", request_id, (int64_t)uid);
	if (store_next_row(self, query, &why)) {
		JobQuery job = JOB_QUERY__INIT;
		job.jobs = &(uint32_t){ (uint32_t)sqlite3_column_int64(query, 0) };
		job.n_jobs = 1;
		job.raw_ids = true;
		return store_find_jobs(self, &job, error);
	}
	if (why)
		g_propagate_error(error, why);
	return why ? NULL : g_array_new(FALSE, FALSE, sizeof(int64_t));
}
