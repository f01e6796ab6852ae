/* The rows that a meter's batch makes. Amounts are added to what is there, so these must be written
 * exactly once. */
#include <string.h>

#include "base/clock.h"
#include "export/tables.h"
#include "wire/method.h"

#define HOUR_US (3600 * SECOND_US)

static const char *type_of(const EnergyDevice *device)
{
	return strcmp(device->kind, "package") ? device->kind : "cpu";
}

static bool write_device(const destination *to, const EnergyPage *batch, const EnergyDevice *device,
			 GError **error)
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

static bool write_share(const destination *to, const EnergyPage *batch, const EnergyJob *job,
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

static bool write_execution(const destination *to, const EnergyPage *batch, const EnergyJob *job,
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
	for (size_t i = 0; i < job->n_measurements; i++) {
		const EnergyMeasurement *each = job->measurements[i];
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

static bool write_job(const destination *to, const EnergyPage *batch, const EnergyJob *job,
		      GError **error)
{
	bool written = !job->has_uid || write_foreign_job(to, job, error);
	for (size_t i = 0; written && i < job->n_shares; i++)
		written = write_share(to, batch, job, job->shares[i], error);
	return written && (!job->has_end_us || write_execution(to, batch, job, error));
}

bool rows_write_batch(const destination *to, const ExportPage *entry, GError **error)
{
	const EnergyPage *batch = entry->batch;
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
