/* The tables, as the steps from one version to the next. A step that has been released never
 * changes, and a later one only adds, since clusters that share a database upgrade one by one. */
#include "export/tables.h"

#define OWNER "cluster_id integer NOT NULL REFERENCES clusters, cluster text NOT NULL"
#define JOB "jobid bigint NOT NULL, attempt integer NOT NULL"
#define FIGURE "energy_uj bigint, energy_method text, energy_coverage double precision"
#define DEVICE "device_name text NOT NULL, device_uid text NOT NULL, device_type text NOT NULL"

/* A cluster is a store rather than a name: two may have one name, and job ids start again in a
 * folder that was wiped. `token` is that of the last entry that it has delivered. */
static const char records_1[] =
	"CREATE TABLE clusters (id serial PRIMARY KEY, name text NOT NULL,"
	" store text NOT NULL UNIQUE, token bigint, ts_exported timestamptz);"
	"CREATE TABLE jobs (" OWNER ", " JOB ", array_jobid bigint, array_tasks text,"
	" het_jobid bigint, het_offset integer, job_name text, userid bigint, user_name text,"
	" account text, partition text, qos text, comment text, work_dir text, state text,"
	" exit_code integer, exit_signal integer, nnodes bigint, ncpus bigint, ngpus bigint,"
	" nodelist text, node_names text[], ts_submit timestamptz, ts_start timestamptz,"
	" ts_end timestamptz, " FIGURE ", PRIMARY KEY (cluster_id, jobid, attempt));"
	"CREATE INDEX ON jobs (ts_end);"
	"CREATE TABLE steps (" OWNER ", " JOB ", step text NOT NULL, step_name text, state text,"
	" exit_code integer, exit_signal integer, nnodes bigint, ncpus bigint, ntasks bigint,"
	" nodelist text, ts_start timestamptz, ts_end timestamptz, user_us bigint,"
	" system_us bigint, max_rss_kb bigint, " FIGURE ","
	" PRIMARY KEY (cluster_id, jobid, attempt, step));"
	"CREATE TABLE energy (" OWNER ", node_name text NOT NULL, " DEVICE ","
	" hour timestamptz NOT NULL, metered_uj bigint NOT NULL, jobs_uj bigint NOT NULL,"
	" idle_uj bigint NOT NULL, other_uj bigint NOT NULL, covered_us bigint NOT NULL,"
	" PRIMARY KEY (cluster_id, node_name, device_uid, hour));"
	"CREATE TABLE job_energy (" OWNER ", " JOB ", node_name text NOT NULL, " DEVICE ","
	" static_uj bigint NOT NULL, dynamic_uj bigint NOT NULL, energy_method text NOT NULL,"
	" PRIMARY KEY (cluster_id, jobid, attempt, node_name, device_uid));";

/* EPS's columns come first, in its order. */
static const char eps_1[] =
	"CREATE TABLE allocations (id bigserial PRIMARY KEY, jobid bigint NOT NULL, job_name text,"
	" nnodes bigint, userid bigint, ts timestamptz, " OWNER ", attempt integer NOT NULL,"
	" UNIQUE (jobid, cluster_id, attempt));"
	"CREATE TABLE executions (id bigserial PRIMARY KEY, jobid bigint NOT NULL,"
	" node_name text NOT NULL, node_id integer, ts_start timestamptz, ts_end "
	"timestamptz, " OWNER
	", attempt integer NOT NULL, UNIQUE (jobid, cluster_id, attempt, node_name));"
	"CREATE TABLE measurements (id bigserial PRIMARY KEY,"
	" exec_id bigint NOT NULL REFERENCES executions ON DELETE CASCADE, " DEVICE ","
	" e0 bigint, e1 bigint, t0 bigint, t1 bigint, utilization double precision);"
	"CREATE INDEX ON measurements (exec_id);";

static const struct {
	int version;
	const char *script;
} steps[] = {
	{ 1, records_1 },
	{ 1, eps_1 },
};

static bool read_version(postgres *db, int64_t *version, GError **error)
{
	if (!postgres_run_script(db, "SELECT count(to_regclass('slipway_schema'))", error))
		return false;
	bool exists = postgres_number(db, 0);
	if (!postgres_run_script(db,
				 exists ? "SELECT max(version) FROM slipway_schema"
					: "CREATE TABLE slipway_schema (version integer NOT NULL)",
				 error))
		return false;
	*version = postgres_number(db, 0);
	return true;
}

static bool take_steps(postgres *db, GError **error)
{
	int64_t newest = steps[G_N_ELEMENTS(steps) - 1].version;
	int64_t version = 0;
	if (!read_version(db, &version, error))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		if (steps[i].version > version && !postgres_run_script(db, steps[i].script, error))
			return false;
	}
	return version >= newest ||
	       postgres_execute(db, error, "INSERT INTO slipway_schema VALUES ($1)", "i", newest);
}

bool tables_migrate(postgres *db, GError **error)
{
	/* Whatever the server's defaults: a commit is on its disk, a statement sees the last
	 * commit, and the locks of a controller that has vanished go. The lock's number is "Slip".
	 */
	if (!postgres_run_script(db,
				 "SET synchronous_commit = on;"
				 "SET default_transaction_isolation = 'read committed';"
				 "SET idle_in_transaction_session_timeout = '60s';"
				 "SET lock_timeout = '25s'",
				 error) ||
	    !postgres_run_script(db, "BEGIN; SELECT pg_advisory_xact_lock(1399613808)", error))
		return false;
	g_autoptr(GError) why = NULL;
	if (take_steps(db, &why))
		return postgres_run_script(db, "COMMIT", error);
	return fail(error, ERROR_STORE,
		    "cannot create the tables; %s. They need a database of their own, or a schema "
		    "that options=-csearch_path=NAME names",
		    why->message);
}

static bool write_entry(const destination *to, const outbox_entry *entry, GError **error)
{
	if (entry->step)
		return rows_write_step(to, entry->job_id, entry->attempt, entry->step, error);
	if (entry->batch)
		return rows_write_batch(to, entry->batch, error);
	return !entry->job || rows_write_job(to, entry->job, error);
}

/* The cluster's row stays locked to the end, so this also waits for a transaction from before a
 * break, and then sees its token if it did commit. */
static bool begin(destination *to, const char *source, int64_t *token, GError **error)
{
	postgres *db = to->db;
	if (!postgres_run_script(db, "BEGIN", error) ||
	    !postgres_execute(db, error,
			      "INSERT INTO clusters (name, store) SELECT $1::text, $2::text"
			      " WHERE NOT EXISTS (SELECT FROM clusters WHERE store = $2)"
			      " ON CONFLICT DO NOTHING",
			      "tt", to->cluster, source) ||
	    !postgres_execute(db, error,
			      "UPDATE clusters SET name = $1 WHERE store = $2 RETURNING id, token",
			      "tt", to->cluster, source))
		return false;
	to->cluster_id = postgres_number(db, 0);
	*token = postgres_number(db, 1);
	return true;
}

bool tables_deliver(postgres *db, const char *cluster, const outbox_head *head, bool *is_behind,
		    GError **error)
{
	destination to = { db, .cluster = cluster };
	int64_t token = 0;
	if (!begin(&to, head->source, &token, error))
		return false;
	size_t first = head->count;
	while (first && head->entries[first - 1].token != token)
		first--;
	*is_behind = !first && head->last_token && token != head->last_token;
	if (*is_behind)
		first = head->count;
	for (size_t i = first; i < head->count; i++) {
		if (!write_entry(&to, &head->entries[i], error))
			return false;
	}
	return (first == head->count ||
		postgres_execute(
			db, error,
			"UPDATE clusters SET token = $2, ts_exported = now() WHERE id = $1", "ii",
			to.cluster_id, head->entries[head->count - 1].token)) &&
	       postgres_run_script(db, "COMMIT", error);
}
