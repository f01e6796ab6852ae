/* Turns the outbox's entries into rows of the PostgreSQL tables. */
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "core/states.h"
#include "export/tables.h"
#include "wire/method.h"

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

bool rows_write_step(const destination *to, uint32_t job, uint32_t attempt, const StepRecord *step,
		     GError **error)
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
		      exit_signal(step->state, step->wait_status), (int64_t)step->n_shares,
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
	for (size_t i = 0; i < job->n_shares; i++) {
		g_string_append_printf(names, "%s%s", i ? "," : "", job->shares[i]->node);
		gpus += bitset_count(message_bitset(job->shares[i], gpus));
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
		job->nodelist, names->str, job->submit_us, job->n_shares ? job->start_us : 0,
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

bool rows_write_job(const destination *to, const JobRecord *job, GError **error)
{
	bool written = write_job_row(to, job, error) &&
		       rows_write_figure(to, job->id, job->attempt, NULL, job->energy, error);
	if (written && job->n_shares)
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

bool rows_write_batch(const destination *to, const ExportPage *entry, GError **error)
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
