/* Snapshots, by copy on write. Before a commit changes the row of a job or a step, each open
 * snapshot that has yet to see a change of it is given what the row held, or the fact that there
 * was none. So a snapshot costs nothing while nothing changes, and holds up no commit. A read
 * transaction of SQLite's would keep the log from being emptied, and with it users' secrets. */
#include "store/internal.h"

/* In all snapshots. Beyond it the oldest is given up. */
#define MOST_BYTES (256 * MIB)
#define BYTES_PER_ROW 128

struct store_snapshot {
	int64_t last_row;
	GHashTable *former; /* a set of former_row; NULL once it has been given up */
	size_t bytes;
};

static guint hash_row(const void *item)
{
	const former_row *self = item;
	return (guint)((self->row >> ATTEMPT_BITS) * 65599 + self->row + self->step);
}

static gboolean equal_rows(const void *first, const void *second)
{
	const former_row *a = first;
	const former_row *b = second;
	return a->row == b->row && a->step == b->step;
}

static void clear_row(void *item)
{
	g_bytes_unref(((former_row *)item)->record);
}

static void release_row(void *item)
{
	g_rc_box_release_full(item, clear_row);
}

store_snapshot *store_snapshot_open(store *self, GError **error)
{
	g_autoptr(statement) query = store_prepare(self, error, "SELECT max(row) FROM jobs", "");
	if (!store_next_row(self, query, error))
		return NULL;
	store_snapshot *made = NEW(store_snapshot, sqlite3_column_int64(query, 0),
				   g_hash_table_new_full(hash_row, equal_rows, release_row, NULL));
	g_queue_push_tail(&self->snapshots, made);
	return made;
}

static void give_up(store *self, store_snapshot *snapshot)
{
	g_queue_remove(&self->snapshots, snapshot);
	self->snapshot_bytes -= snapshot->bytes;
	snapshot->bytes = 0;
	g_clear_pointer(&snapshot->former, g_hash_table_unref);
}

void store_snapshot_close(store *self, store_snapshot *snapshot)
{
	give_up(self, snapshot);
	g_free(snapshot);
}

bool store_snapshot_check(const store_snapshot *self, GError **error)
{
	return self->former ||
	       fail(error, ERROR_EXHAUSTED,
		    "too many jobs have changed since the listing began; ask for fewer, or send it "
		    "to a file so that it is read at once");
}

const former_row *snapshot_find(const store_snapshot *self, int64_t row, int64_t step)
{
	static const former_row none;
	if (!self)
		return NULL;
	return row > self->last_row ? &none
				    : g_hash_table_lookup(self->former, &(former_row){ row, step });
}

bool store_snapshot_differs(const store_snapshot *self, int64_t row)
{
	return snapshot_find(self, row, NO_STEP) != NULL;
}

static former_row *read_former(store *self, int64_t row, int64_t step, GError **why)
{
	former_row *made = g_rc_box_new(former_row);
	*made = (former_row){ row, step };
	g_autoptr(statement) query =
		step == NO_STEP
			? store_prepare(self, why,
					"SELECT live, superseded FROM jobs WHERE row = ?", "i", row)
			: store_prepare(
				  self, why,
				  "SELECT live, record FROM steps WHERE job_row = ? AND id = ?",
				  "ii", row, step);
	if (!store_next_row(self, query, why))
		return made;
	made->is_live = sqlite3_column_int(query, 0);
	if (step != NO_STEP) {
		const void *record = sqlite3_column_blob(query, 1);
		made->record = g_bytes_new(record, (size_t)sqlite3_column_bytes(query, 1));
		return made;
	}
	g_autoptr(arena) pool = arena_new();
	const JobRecord *job = read_job_row(self, row, pool, why);
	made->is_superseded = sqlite3_column_int(query, 1);
	made->record = job ? message_pack(job) : NULL;
	return made;
}

bool snapshots_keep(store *self, int64_t row, int64_t step, GError **error)
{
	former_row *former = NULL;
	g_autoptr(GError) why = NULL;
	FOR_LIST (store_snapshot *, each, self->snapshots.head) {
		if (snapshot_find(each, row, step))
			continue;
		former = former ? g_rc_box_acquire(former) : read_former(self, row, step, &why);
		if (why) {
			release_row(former);
			return fail(error, ERROR_STORE, "%s", why->message);
		}
		g_hash_table_add(each->former, former);
		size_t bytes =
			BYTES_PER_ROW + (former->record ? g_bytes_get_size(former->record) : 0);
		each->bytes += bytes;
		self->snapshot_bytes += bytes;
	}
	while (self->snapshots.head && self->snapshot_bytes > MOST_BYTES)
		give_up(self, self->snapshots.head->data);
	return true;
}
