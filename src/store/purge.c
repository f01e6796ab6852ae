/* Deleting old history, a little at a time. A job goes with all its attempts, when the last is old
 * enough. The tasks of an array stay while any of it is live, and the highest row always does. */
#include "store/internal.h"

#define JOBS_AT_ONCE 1000

typedef struct {
	int64_t before_us;
	bool *has_more;
} purge;

typedef struct {
	uint32_t id, array;
} old_job;

static bool find_old(store *self, int64_t before_us, GArray *found, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT id, array_id FROM jobs INDEXED BY ended_jobs"
			      " WHERE NOT live AND end_us < ?1 AND NOT superseded"
			      " AND row < (SELECT max(row) FROM jobs) AND (array_id IS NULL OR"
			      "  array_id NOT IN (SELECT array_id FROM jobs INDEXED BY live_jobs"
			      "   WHERE live AND array_id IS NOT NULL)) LIMIT ?2",
			      "ii", before_us, (int64_t)JOBS_AT_ONCE);
	while (store_next_row(self, query, &why)) {
		old_job each = { (uint32_t)sqlite3_column_int64(query, 0),
				 (uint32_t)sqlite3_column_int64(query, 1) };
		g_array_append_val(found, each);
	}
	return !why || fail(error, ERROR_STORE, "%s", why->message);
}

static bool delete_job(store *self, old_job old, GError **error)
{
	int64_t first = job_row(old.id, 0);
	int64_t end = job_row(old.id + 1, 0);
	return store_execute(self, error, "DELETE FROM steps WHERE job_row >= ? AND job_row < ?",
			     "ii", first, end) &&
	       store_execute(self, error, "DELETE FROM jobs WHERE row >= ? AND row < ?", "ii",
			     first, end) &&
	       store_execute(self, error,
			     "DELETE FROM arrays WHERE id = ?1"
			     " AND NOT EXISTS (SELECT 1 FROM jobs WHERE array_id = ?1)",
			     "i", (int64_t)old.array);
}

static bool apply_purge(store *self, void *data, GError **error)
{
	const purge *asked = data;
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(old_job));
	bool done = find_old(self, asked->before_us, found, error);
	for (guint i = 0; done && i < found->len; i++)
		done = delete_job(self, g_array_index(found, old_job, i), error);
	*asked->has_more = found->len == JOBS_AT_ONCE;
	return done;
}

void store_purge_jobs(store_batch *batch, int64_t before_us, bool *has_more)
{
	store_add_change(batch, apply_purge,
			 g_memdup2(&(purge){ before_us, has_more }, sizeof(purge)), g_free);
}
