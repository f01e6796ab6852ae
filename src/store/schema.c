/* The store's tables, as the steps from one format to the next. A new store takes all of them, so
 * it cannot differ from one that was upgraded. A step that has been released never changes. */
#include "store/internal.h"

#define APPLICATION_ID 0x536c6970 /* "Slip" */

/* A record is a packed message of wire/job.proto, which grows without a migration. The columns
 * beside it are there to find rows, and for people who look. The highest row of `jobs` is never
 * deleted: the next job id follows from it. */
static const char queue_1[] =
	"CREATE TABLE jobs ("
	" row INTEGER PRIMARY KEY, id INTEGER NOT NULL, attempt INTEGER NOT NULL,"
	" live INTEGER NOT NULL, superseded INTEGER NOT NULL, components INTEGER NOT NULL,"
	" request_id TEXT, uid INTEGER NOT NULL, state TEXT NOT NULL,"
	" submit_us INTEGER NOT NULL, end_us INTEGER NOT NULL, record BLOB NOT NULL);"
	"CREATE INDEX live_jobs ON jobs (row) WHERE live;"
	"CREATE INDEX ended_jobs ON jobs (end_us) WHERE NOT live;"
	"CREATE INDEX job_requests ON jobs (request_id) WHERE request_id IS NOT NULL;"
	"CREATE TABLE steps ("
	" job_row INTEGER NOT NULL, id INTEGER NOT NULL, live INTEGER NOT NULL,"
	" record BLOB NOT NULL, PRIMARY KEY (job_row, id)) WITHOUT ROWID;"
	"CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;"
	"CREATE TABLE files (hash TEXT PRIMARY KEY, content BLOB NOT NULL);"
	"CREATE TABLE file_uses ("
	" hash TEXT NOT NULL, job INTEGER NOT NULL, PRIMARY KEY (hash, job)) WITHOUT ROWID;";

/* `array_task` is NULL in a record of several tasks, and `name` in a row from format 1. */
static const char arrays_2[] =
	"ALTER TABLE jobs ADD COLUMN array_id INTEGER;"
	"ALTER TABLE jobs ADD COLUMN array_task INTEGER;"
	"ALTER TABLE jobs ADD COLUMN name TEXT;"
	"CREATE INDEX array_tasks ON jobs (array_id, array_task) WHERE array_id IS NOT NULL;"
	"CREATE TABLE arrays (id INTEGER PRIMARY KEY, record BLOB NOT NULL);";

/* Users, accounts, associations and QOS, as records of wire/scheduling.proto. */
static const char accounts_2[] =
	"CREATE TABLE accounts (id INTEGER PRIMARY KEY, record BLOB NOT NULL);";

/* ReplyRecords of wire/node.proto, and the rows of patches.c. Some stores of format 2 have both. */
static const char replies_3[] =
	"CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, record BLOB NOT NULL);"
	"CREATE TABLE IF NOT EXISTS patches ("
	" row INTEGER NOT NULL, number INTEGER NOT NULL, kind INTEGER NOT NULL,"
	" content BLOB NOT NULL, due_us INTEGER NOT NULL, PRIMARY KEY (row, number)) WITHOUT "
	"ROWID;";

/* The config, its run-time changes and the keys: controller/cluster_config.c names the rows. */
static const char cluster_3[] = "CREATE TABLE cluster (name TEXT PRIMARY KEY, text TEXT NOT NULL);";

/* Format 1 kept no tallies over a step's tasks. Its figures give the total CPU time and the largest
 * resident size; the rest is not known. */
static bool tally_step(store *self, statement *found, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	const void *bytes = sqlite3_column_blob(found, 0);
	StepRecord *step = message_unpack(pool, &step_record__descriptor, bytes,
					  (size_t)sqlite3_column_bytes(found, 0));
	Usage *used = step ? step->usage : NULL;
	if (!used || used->tasks)
		return true;
	Extreme nobody = { MESSAGE_OF(extreme), UINT64_MAX, UINT32_MAX, UINT32_MAX };
	Tally unknown = { MESSAGE_OF(tally), UINT64_MAX, &nobody, &nobody };
	Tally cpu = unknown, rss = unknown;
	Extreme largest = nobody;
	cpu.total = used->user_us + used->system_us;
	largest.value = used->max_rss_kb ? used->max_rss_kb : UINT64_MAX;
	rss.most = &largest;
	message_set(used, tasks, MAX(step->tasks, 1));
	used->cpu_us = &cpu;
	used->rss_kb = &rss;
	used->virtual_kb = used->major_faults = used->read_bytes = used->written_bytes = &unknown;
	g_autoptr(GBytes) record = message_pack(step);
	return store_execute(self, error,
			     "UPDATE steps SET record = ? WHERE job_row = ? AND id = ?", "bii",
			     record, (int64_t)sqlite3_column_int64(found, 1),
			     (int64_t)sqlite3_column_int64(found, 2));
}

static bool tally_steps_3(store *self, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT record, job_row, id FROM steps WHERE NOT live"
			      " AND job_row IN (SELECT row FROM jobs WHERE name IS NULL)",
			      "");
	while (store_next_row(self, query, &why) && tally_step(self, query, &why))
		continue;
	return !why || fail(error, ERROR_STORE, "%s", why->message);
}

/* A step is a script, or a function for what SQL cannot do, such as rewriting packed records. */
static const struct {
	int format;
	const char *script;
	bool (*convert)(store *self, GError **error);
} steps[] = {
	{ 1, queue_1 },  { 2, arrays_2 },  { 2, accounts_2 }, { 2, ledger_2 },
	{ 2, outbox_2 }, { 3, replies_3 }, { 3, cluster_3 },  { 3, .convert = tally_steps_3 },
};

static bool take_steps(store *self, int from_format, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		if (steps[i].format > from_format &&
		    !(steps[i].script ? store_run_script(self, steps[i].script, error)
				      : steps[i].convert(self, error)))
			return false;
	}
	g_autofree char *label =
		g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
				APPLICATION_ID, STORE_VERSION);
	return store_run_script(self, label, error);
}

bool schema_create(store *self, GError **error)
{
	return take_steps(self, 0, error);
}

static bool read_format(store *self, int *format, GError **error)
{
	g_autoptr(statement) query = store_prepare(
		self, error, "SELECT * FROM pragma_application_id, pragma_user_version", "");
	if (!store_next_row(self, query, error))
		return false;
	*format = sqlite3_column_int(query, 1);
	if (sqlite3_column_int(query, 0) != APPLICATION_ID || *format < 1)
		return fail(error, ERROR_STORE,
			    "the store %s is damaged, or is not Slipway's; it is left as it is",
			    self->path);
	return *format <= STORE_VERSION ||
	       fail(error, ERROR_STORE,
		    "the store %s has format %d, from a later release; this one reads format %d",
		    self->path, *format, STORE_VERSION);
}

/* In one transaction, which closing the store takes back if it is left open. */
bool schema_upgrade(store *self, GError **error)
{
	int format = 0;
	if (!read_format(self, &format, error))
		return false;
	return format == STORE_VERSION ||
	       (store_run_script(self, "BEGIN", error) && take_steps(self, format, error) &&
		store_run_script(self, "COMMIT", error));
}
