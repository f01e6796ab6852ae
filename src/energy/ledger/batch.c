/* Stores a meter's batch in the cluster's tables, the jobs' tables and the outbox, exactly once. */
#include <string.h>

#include "energy/ledger/internal.h"

/* What a batch must be like. A failed commit would set the whole controller back, so nothing that
 * passes here may fail there. */

/* Low enough that sums of a batch's numbers cannot overflow: 20 MWh, and the year 3111. */
#define MOST_UJ (UINT64_C(1) << 56)
#define MOST_US (INT64_C(1) << 55)
#define MOST_NAME_BYTES 255

static bool is_time(int64_t when_us)
{
	return when_us >= 0 && when_us < MOST_US;
}

static bool is_name(const char *text)
{
	return strlen(text) <= MOST_NAME_BYTES;
}

static bool are_amounts(uint64_t a_uj, uint64_t b_uj, uint64_t span_us, uint64_t covered_us)
{
	return a_uj < MOST_UJ && b_uj < MOST_UJ && span_us < MOST_US && covered_us < MOST_US;
}

static bool job_is_sound(const EnergyBatch *batch, const EnergyJob *job, uint64_t *left_uj)
{
	bool sound = job->attempt >> ATTEMPT_BITS == 0 && is_name(job->node) &&
		     is_time(job->start_us) && is_time(job->end_us) &&
		     are_amounts(0, 0, job->span_us, job->covered_us);
	for (size_t i = 0; sound && i < job->n_shares; i++) {
		const EnergyShare *share = job->shares[i];
		sound = share->device < batch->n_devices && share->method > 0 &&
			are_amounts(share->static_uj, share->dynamic_uj, 0, 0) &&
			share->static_uj + share->dynamic_uj <= left_uj[share->device];
		if (sound)
			left_uj[share->device] -= share->static_uj + share->dynamic_uj;
	}
	for (size_t i = 0; sound && i < job->n_steps; i++) {
		const EnergyStep *step = job->steps[i];
		sound = are_amounts(step->static_uj, step->dynamic_uj, step->span_us,
				    step->covered_us);
	}
	for (size_t i = 0; sound && i < job->n_measurements; i++) {
		const EnergyMeasurement *each = job->measurements[i];
		sound = each->device < batch->n_devices && each->start_uj <= INT64_MAX &&
			each->end_uj <= INT64_MAX;
	}
	return sound;
}

bool ledger_check_batch(const EnergyBatch *batch, GError **error)
{
	bool sound = is_name(batch->ledger) && is_name(batch->node) &&
		     batch->sequence < INT64_MAX && is_time(batch->start_us) &&
		     is_time(batch->end_us) &&
		     (batch->sequence || (!batch->n_devices && !batch->n_jobs));
	g_autofree uint64_t *left_uj = g_new0(uint64_t, batch->n_devices + 1);
	for (size_t i = 0; sound && i < batch->n_devices; i++) {
		const EnergyDevice *device = batch->devices[i];
		left_uj[i] = device->metered_uj;
		sound = is_name(device->id) && device->metered_uj < MOST_UJ &&
			are_amounts(device->idle_uj, device->other_uj, 0, device->covered_us);
	}
	for (size_t i = 0; sound && i < batch->n_jobs; i++)
		sound = job_is_sound(batch, batch->jobs[i], left_uj);
	for (size_t i = 0; sound && i < batch->n_devices; i++)
		sound = left_uj[i] == batch->devices[i]->idle_uj + batch->devices[i]->other_uj;
	for (size_t i = 0; sound && i < batch->n_allocations; i++)
		sound = batch->allocations[i]->attempt >> ATTEMPT_BITS == 0 &&
			is_time(batch->allocations[i]->start_us);
	return sound || fail(error, ERROR_PROTOCOL,
			     "the page does not balance, or has a value that is out of range");
}

bool ledger_read_number(store *self, statement *query, GError **why, int64_t *value)
{
	g_autoptr(statement) in_use = query;
	if (store_next_row(self, in_use, why))
		*value = sqlite3_column_int64(in_use, 0);
	return !*why;
}

/* Adds the batch's number to its ledger's runs, unless it is there. */
static bool record_sequence(store *self, const EnergyBatch *batch, bool *is_new, GError **why)
{
	int64_t sequence = (int64_t)batch->sequence;
	int64_t first = sequence;
	int64_t last = sequence;
	statement *query = store_prepare(self, why,
					 "SELECT first, last FROM energy_pages WHERE ledger = ?"
					 " AND first <= ? ORDER BY first DESC LIMIT 1",
					 "ti", batch->ledger, sequence);
	*is_new = true;
	if (store_next_row(self, query, why)) {
		*is_new = sqlite3_column_int64(query, 1) < sequence;
		if (sqlite3_column_int64(query, 1) == sequence - 1)
			first = sqlite3_column_int64(query, 0);
	}
	g_clear_pointer(&query, statement_done);
	if (*why || !*is_new)
		return !*why;
	query = store_prepare(self, why,
			      "SELECT last FROM energy_pages WHERE ledger = ? AND first = ?", "ti",
			      batch->ledger, sequence + 1);
	return ledger_read_number(self, query, why, &last) &&
	       (last == sequence ||
		store_execute(self, why, "DELETE FROM energy_pages WHERE ledger = ? AND first = ?",
			      "ti", batch->ledger, sequence + 1)) &&
	       store_execute(self, why, "INSERT OR REPLACE INTO energy_pages VALUES (?, ?, ?)",
			     "tii", batch->ledger, first, last);
}

static bool add_device(store *self, const EnergyBatch *batch, const EnergyDevice *device,
		       int64_t *id, GError **error)
{
	slot_entry entry = {
		.association = NOBODY,
		.span = { MIN(batch->start_us, batch->end_us), batch->end_us },
		.used_uj = device->idle_uj,
		.other_uj = device->other_uj,
		.span_us = (uint64_t)MAX(batch->end_us - batch->start_us, 0),
		.covered_us = device->covered_us,
	};
	if (device->covered_us || device->metered_uj)
		entry.method = strcmp(device->kind, "estimate") ? ENERGY_METHOD__ENERGY_MEASURED
								: ENERGY_METHOD__ENERGY_ESTIMATED;
	if (!slots_open_device(self, batch, device, id, error))
		return false;
	entry.device = *id;
	return slots_add(self, &entry, error);
}

static bool read_step(store *self, int64_t row, uint32_t id, arena *pool, StepRecord **step,
		      GError **why)
{
	g_autoptr(statement) query =
		store_prepare(self, why, "SELECT record FROM steps WHERE job_row = ? AND id = ?",
			      "ii", row, (int64_t)id);
	if (store_next_row(self, query, why)) {
		const void *data = sqlite3_column_blob(query, 0);
		*step = message_unpack(pool, &step_record__descriptor, data,
				       (size_t)sqlite3_column_bytes(query, 0));
	}
	return !*why;
}

static void add_figure(GPtrArray *figures, const EnergyJob *job, const StepRecord *step,
		       EnergyFigure *figure, arena *pool)
{
	if (!figure)
		return;
	ExportFigure *added = message_new(pool, export_figure);
	added->job = job->job;
	added->attempt = job->attempt;
	if (step)
		message_set(added, step, step->id);
	added->figure = figure;
	g_ptr_array_add(figures, added);
}

static bool collect_figures(store *self, const EnergyJob *job, GPtrArray *figures, arena *pool,
			    GError **why)
{
	int64_t row = job_row(job->job, job->attempt);
	int64_t end_us = 0;
	EnergyFigure *figure = NULL;
	statement *query =
		store_prepare(self, why, "SELECT end_us FROM jobs WHERE row = ?", "i", row);
	if (!ledger_read_number(self, query, why, &end_us) ||
	    !figure_of_job(self, row, end_us, pool, &figure, why))
		return false;
	add_figure(figures, job, NULL, figure, pool);
	for (size_t i = 0; i < job->n_steps; i++) {
		StepRecord *step = NULL;
		figure = NULL;
		if (!read_step(self, row, job->steps[i]->step, pool, &step, why) ||
		    (step && !figure_of_step(self, row, step, pool, &figure, why)))
			return false;
		add_figure(figures, job, step, figure, pool);
	}
	return true;
}

static bool add_to_outbox(store *self, EnergyBatch *batch, arena *pool, GError **why)
{
	int64_t exporting = 0;
	statement *query = store_prepare(self, why, "SELECT active FROM outbox_source", "");
	if (!ledger_read_number(self, query, why, &exporting) || !exporting)
		return !*why;
	g_autoptr(GPtrArray) figures = g_ptr_array_new();
	for (size_t i = 0; i < batch->n_jobs; i++) {
		if (!collect_figures(self, batch->jobs[i], figures, pool, why))
			return false;
		batch->jobs[i]->n_samples = 0;
	}
	ExportPage entry = EXPORT_PAGE__INIT;
	entry.batch = batch;
	entry.n_figures = figures->len;
	entry.figures = (ExportFigure **)figures->pdata;
	g_autoptr(GBytes) record = message_pack(&entry);
	return store_execute(self, why, "INSERT INTO outbox (kind, record) VALUES ('page', ?)", "b",
			     record);
}

static bool write_batch(store *self, void *data, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	ProtobufCBinaryData bytes = message_bytes(data);
	EnergyBatch *batch = message_unpack(pool, &energy_batch__descriptor, bytes.data, bytes.len);
	GError *why = NULL;
	bool is_new = true;
	if (batch->sequence && (!record_sequence(self, batch, &is_new, &why) || !is_new))
		return no_failure(why, error);
	int64_t *devices = arena_array(pool, int64_t, batch->n_devices);
	for (size_t i = 0; !why && i < batch->n_allocations; i++)
		jobs_add_allocation(self, batch->allocations[i], &why);
	for (size_t i = 0; !why && i < batch->n_devices; i++)
		add_device(self, batch, batch->devices[i], &devices[i], &why);
	for (size_t i = 0; !why && i < batch->n_jobs; i++)
		jobs_add(self, batch, batch->jobs[i], devices, &why);
	if (!why)
		add_to_outbox(self, batch, pool, &why);
	return no_failure(why, error);
}

void ledger_put_batch(store_batch *commit, const EnergyBatch *batch)
{
	store_add_change(commit, write_batch, message_pack(batch), (GDestroyNotify)g_bytes_unref);
}
