/* The tables, as the steps from one version to the next. A step that has been released never
 * changes, and a later one only adds, since clusters that share a database upgrade one by one. */
#include "export/tables.h"

#include <sys/wait.h>

#include "base/hostlist.h"
#include "core/states.h"
#include "wire/method.h"

/* Turns the outbox's entries into rows of the PostgreSQL tables. */

/* The rows that jobs and steps make. Each statement sets what it knows, so a later entry about the
 * same job replaces an earlier one. */

#define NONE INT64_C(-1)

static int64_t exit_code(uint32_t state, int wait_status)
{
	if (!job_state_is_final(state))
		return NONE;
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
}

static int64_t exit_signal(uint32_t state, int wait_status)
{
	if (!job_state_is_final(state))
		return NONE;
	return WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
}

static char *step_label(uint32_t id)
{
	return id == STEP_BATCH ? g_strdup("batch") : g_strdup_printf("%u", id);
}

static bool rows_write_figure(const destination *to, uint32_t job, uint32_t attempt,
			      const uint32_t *step, const EnergyFigure *figure, GError **error)
{
#define SET_FIGURE " SET energy_uj = $4, energy_method = $5, energy_coverage = $6" OF_JOB
	if (!figure)
		return true;
	g_autofree char *label = step ? step_label(*step) : NULL;
	return postgres_execute(to->db, error,
				step ? "UPDATE steps" SET_FIGURE " AND step = $7"
				     : "UPDATE jobs" SET_FIGURE,
				step ? "iuuitdt" : "iuuitd", to->cluster_id, job, attempt,
				(int64_t)figure->energy_uj, energy_method_name(figure->method),
				figure->coverage, label);
}

static bool rows_write_step(const destination *to, uint32_t job, uint32_t attempt,
			    const StepRecord *step, GError **error)
{
	g_autofree char *label = step_label(step->id);
	bool ended = job_state_is_final(step->state);
	const Usage *usage = step->usage;
	return INSERT(to, error,
		      "steps VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,"
		      " $15, $16, $17, $18) ON CONFLICT (cluster_id, jobid, attempt, step) DO "
		      "UPDATE"
		      " SET state = $7, exit_code = $8, exit_signal = $9, ts_start = $14,"
		      " ts_end = $15, user_us = $16, system_us = $17, max_rss_kb = $18",
		      "uutttnniuutwwnnn", job, attempt, label, step->name,
		      job_state_name(step->state), exit_code(step->state, step->wait_status),
		      exit_signal(step->state, step->wait_status), (int64_t)step->n_allocs,
		      step->cpus, step->tasks, step->nodelist, step->start_us, step->end_us,
		      ended ? (int64_t)usage->user_us : NONE,
		      ended ? (int64_t)usage->system_us : NONE,
		      ended ? (int64_t)usage->max_rss_kb : NONE) &&
	       rows_write_figure(to, job, attempt, &step->id, step->energy, error);
}

static char *array_tasks(const ArrayPart *array)
{
	if (array && array->has_task)
		return g_strdup_printf("%u", array->task);
	return array ? g_strdup(array->tasks) : NULL;
}

static bool write_job_row(const destination *to, const JobRecord *job, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	int64_t gpus = 0;
	for (size_t i = 0; i < job->n_allocs; i++) {
		g_string_append_printf(names, "%s%s", i ? "," : "", job->allocs[i]->node);
		gpus += bitset_count(message_bitset(job->allocs[i], gpus));
	}
	g_autofree char *tasks = array_tasks(job->array);
	const JobSpec *spec = job->spec;
	return INSERT(
		to, error,
		"jobs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, "
		"$16,"
		" $17, $18, $19, $20, $21, $22, $23, string_to_array($24, ','), $25, $26, $27)"
		" ON CONFLICT (cluster_id, jobid, attempt) DO UPDATE SET array_tasks = $6,"
		" job_name = $9, account = $12, partition = $13, qos = $14, comment = $15,"
		" state = $17, exit_code = $18, exit_signal = $19, nnodes = $20, ncpus = $21,"
		" ngpus = $22, nodelist = $23, node_names = excluded.node_names, ts_start = $26,"
		" ts_end = $27",
		"uuntnntutttttttnnuuittwww", job->id, job->attempt,
		job->array ? (int64_t)job->array->job : NONE, tasks,
		job->het_leader ? (int64_t)job->het_leader : NONE,
		job->het_leader ? (int64_t)job->het_offset : NONE, spec->name, job->uid,
		spec->user_name, spec->account, job->partition, spec->qos, spec->comment,
		spec->work_dir, job_state_name(job->state), exit_code(job->state, job->wait_status),
		exit_signal(job->state, job->wait_status), job->nodes, job->cpus, gpus,
		job->nodelist, names->str, job->submit_us, job->n_allocs ? job->start_us : 0,
		job_state_is_final(job->state) ? job->end_us : 0);
}

/* From the job's row. */
static bool write_allocation(const destination *to, uint32_t job, uint32_t attempt, GError **error)
{
	return postgres_execute(
		to->db, error,
		"INSERT INTO allocations (jobid, job_name, nnodes, userid, ts, cluster_id, cluster,"
		" attempt) SELECT jobid, job_name, nnodes, userid, ts_start, cluster_id, cluster,"
		" attempt FROM jobs" OF_JOB " AND NOT EXISTS (SELECT FROM allocations" OF_JOB ")",
		"iuu", to->cluster_id, job, attempt);
}

/* For the nodes whose meters have not told of the job's end, which may be all. */
static bool write_executions(const destination *to, const JobRecord *job, GError **error)
{
	return postgres_execute(
		to->db, error,
		"INSERT INTO executions (jobid, node_name, node_id, ts_start, ts_end, cluster_id,"
		" cluster, attempt) SELECT jobid, name, place - 1, ts_start, ts_end, cluster_id,"
		" cluster, attempt FROM jobs, unnest(node_names) WITH ORDINALITY AS n (name, "
		"place)" OF_JOB " ON CONFLICT DO NOTHING",
		"iuu", to->cluster_id, job->id, job->attempt);
}

static bool rows_write_job(const destination *to, const JobRecord *job, GError **error)
{
	bool written = write_job_row(to, job, error) &&
		       rows_write_figure(to, job->id, job->attempt, NULL, job->energy, error);
	if (written && job->n_allocs)
		written = write_allocation(to, job->id, job->attempt, error) &&
			  (!job_state_is_final(job->state) || write_executions(to, job, error));
	for (size_t i = 0; written && i < job->n_steps; i++)
		written = rows_write_step(to, job->id, job->attempt, job->steps[i], error);
	return written;
}

static char *node_names(const char *nodelist)
{
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, NULL);
	if (!names)
		return NULL;
	g_ptr_array_add(names, NULL);
	return g_strjoinv(",", (char **)names->pdata);
}

/* The nodes' batches may have come first. */
static bool rows_write_allocation(const destination *to, const EnergyAllocation *told,
				  GError **error)
{
	g_autofree char *names = node_names(told->nodelist);
	return INSERT(to, error,
		      "jobs (cluster_id, cluster, jobid, attempt, job_name, userid, user_name,"
		      " account, partition, nnodes, nodelist, node_names, ts_start) VALUES ($1, $2,"
		      " $3, $4, $5, $6, $7, nullif($8, ''), $9, $10, $11, string_to_array($12, "
		      "','),"
		      " $13) ON CONFLICT (cluster_id, jobid, attempt) DO UPDATE SET job_name = $5,"
		      " userid = $6, user_name = $7, account = excluded.account, partition = $9,"
		      " nnodes = $10, nodelist = $11, node_names = excluded.node_names,"
		      " ts_start = $13",
		      "uututttuttw", told->job, told->attempt, told->name, told->uid, told->user,
		      told->account, told->partition, told->nodes, told->nodelist, names,
		      told->start_us) &&
	       write_allocation(to, told->job, told->attempt, error) &&
	       postgres_execute(to->db, error,
				"UPDATE executions SET node_id = (SELECT array_position(node_names,"
				" node_name) - 1 FROM jobs" OF_JOB ")" OF_JOB,
				"iuu", to->cluster_id, told->job, told->attempt);
}

/* The rows that a meter's batch makes. Amounts are added to what is there, so these must be written
 * exactly once. */

#define HOUR_US (3600 * SECOND_US)

static const char *type_of(const EnergyDevice *device)
{
	return strcmp(device->kind, "package") ? device->kind : "cpu";
}

static bool write_device(const destination *to, const EnergyBatch *batch,
			 const EnergyDevice *device, GError **error)
{
	return INSERT(to, error,
		      "energy AS e VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)"
		      " ON CONFLICT (cluster_id, node_name, device_uid, hour) DO UPDATE SET"
		      " cluster = $2, metered_uj = e.metered_uj + $8, jobs_uj = e.jobs_uj + $9,"
		      " idle_uj = e.idle_uj + $10, other_uj = e.other_uj + $11,"
		      " covered_us = e.covered_us + $12",
		      "ttttwiiiii", batch->node, device->name, device->id, type_of(device),
		      MAX(batch->end_us / HOUR_US * HOUR_US, 1), (int64_t)device->metered_uj,
		      (int64_t)(device->metered_uj - device->idle_uj - device->other_uj),
		      (int64_t)device->idle_uj, (int64_t)device->other_uj,
		      (int64_t)device->covered_us);
}

static bool write_share(const destination *to, const EnergyBatch *batch, const EnergyJob *job,
			const EnergyShare *share, GError **error)
{
	const EnergyDevice *device = batch->devices[share->device];
	return INSERT(
		to, error,
		"job_energy AS e VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)"
		" ON CONFLICT (cluster_id, jobid, attempt, node_name, device_uid) DO UPDATE SET"
		" static_uj = e.static_uj + $9, dynamic_uj = e.dynamic_uj + $10,"
		" energy_method = CASE WHEN e.energy_method = 'measured' OR $11 = 'estimated'"
		" THEN $11 ELSE e.energy_method END",
		"uuttttiit", job->job, job->attempt, job->node, device->name, device->id,
		type_of(device), (int64_t)share->static_uj, (int64_t)share->dynamic_uj,
		energy_method_name(share->method));
}

static bool write_execution(const destination *to, const EnergyBatch *batch, const EnergyJob *job,
			    GError **error)
{
	if (!INSERT(to, error,
		    "executions (cluster_id, cluster, jobid, attempt, node_name, ts_start, ts_end,"
		    " node_id) VALUES ($1, $2, $3, $4, $5, $6, $7, (SELECT"
		    " array_position(node_names, $5::text) - 1 FROM jobs WHERE cluster_id = $1"
		    " AND jobid = $3 AND attempt = $4))"
		    " ON CONFLICT (jobid, cluster_id, attempt, node_name)"
		    " DO UPDATE SET ts_start = $6, ts_end = $7 RETURNING id",
		    "uutww", job->job, job->attempt, job->node, job->start_us, job->end_us))
		return false;
	int64_t execution = postgres_number(to->db, 0);
	FOR_REPEATED (const EnergyMeasurement *, each, job, measurements) {
		const EnergyDevice *device = batch->devices[each->device];
		if (!postgres_execute(to->db, error,
				      "INSERT INTO measurements"
				      " VALUES (DEFAULT, $1, $2, $3, $4, $5, $6, $7, $8, $9)",
				      "itttiiiid", execution, device->name, device->id,
				      type_of(device), (int64_t)each->start_uj,
				      (int64_t)each->end_uj, each->start_us, each->end_us,
				      each->held_percent))
			return false;
	}
	return true;
}

/* Beside stock Slurm, all that is known of a job may be what its nodes say. */
static bool write_foreign_job(const destination *to, const EnergyJob *job, GError **error)
{
	return INSERT(
		to, error,
		"jobs AS j (cluster_id, cluster, jobid, attempt, userid, ts_start, ts_end)"
		" VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (cluster_id, jobid, attempt)"
		" DO UPDATE SET ts_end = greatest(j.ts_end, $7)",
		"uuuww", job->job, job->attempt, job->uid, job->start_us, job->end_us);
}

static bool write_job(const destination *to, const EnergyBatch *batch, const EnergyJob *job,
		      GError **error)
{
	bool written = !job->has_uid || write_foreign_job(to, job, error);
	for (size_t i = 0; written && i < job->n_shares; i++)
		written = write_share(to, batch, job, job->shares[i], error);
	return written && (!job->has_end_us || write_execution(to, batch, job, error));
}

static bool rows_write_batch(const destination *to, const ExportBatch *entry, GError **error)
{
	const EnergyBatch *batch = entry->batch;
	bool written = true;
	for (size_t i = 0; written && i < batch->n_allocations; i++)
		written = rows_write_allocation(to, batch->allocations[i], error);
	for (size_t i = 0; written && i < batch->n_devices; i++) {
		const EnergyDevice *device = batch->devices[i];
		if (device->covered_us || device->metered_uj)
			written = write_device(to, batch, device, error);
	}
	for (size_t i = 0; written && i < batch->n_jobs; i++)
		written = write_job(to, batch, batch->jobs[i], error);
	for (size_t i = 0; written && i < entry->n_figures; i++) {
		const ExportFigure *each = entry->figures[i];
		written =
			rows_write_figure(to, each->job, each->attempt,
					  each->has_step ? &each->step : NULL, each->figure, error);
	}
	return written;
}

/* The versions of the tables, and one delivery. */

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
