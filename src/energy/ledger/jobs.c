/* A job's part of a batch: into the jobs' tables, and to its association in the cluster's. */
#include "base/clock.h"
#include "energy/ledger/internal.h"

typedef struct {
	int64_t row, association;
	bool has_row; /* false for a job whose record has been purged */
	curve power;
} job_entry;

bool jobs_add_allocation(store *self, const EnergyAllocation *told, GError **error)
{
	int64_t association = 0;
	return slots_find_association(self, told->uid, told->account, &association, error) &&
	       store_execute(self, error,
			     "INSERT INTO energy_jobs (row, payer, name, nodes, first_us, last_us)"
			     " VALUES (?1, ?2, ?3, ?4, ?5, ?5) ON CONFLICT (row)"
			     " DO UPDATE SET payer = ?2, name = ?3, nodes = ?4",
			     "iitii", job_row(told->job, told->attempt), association, told->name,
			     (int64_t)told->nodes, told->start_us);
}

static bool begin_entry(store *self, const EnergyJob *job, job_entry *entry, GError **why)
{
	int64_t has_record = 0;
	statement *query =
		store_prepare(self, why, "SELECT 1 FROM jobs WHERE row = ?", "i", entry->row);
	if (!ledger_read_number(self, query, why, &has_record))
		return false;
	g_autoptr(arena) pool = arena_new();
	const JobRecord *record =
		has_record ? store_read_job(self, entry->row, STEPS_NONE, pool, NULL) : NULL;
	entry->has_row = record || job->has_uid;
	uint32_t uid = job->has_uid ? job->uid : UNKNOWN_UID;
	if (!slots_find_association(self, record ? record->uid : uid,
				    record ? record->spec->account : NULL, &entry->association,
				    why))
		return false;
	return !entry->has_row ||
	       store_execute(self, why,
			     "INSERT INTO energy_jobs (row, payer, name, nodes, first_us, last_us)"
			     " VALUES (?1, ?2, ?3, ?4, ?5, ?5)",
			     "iitii", entry->row, entry->association, record ? NULL : "",
			     (int64_t)(record ? record->nodes : 1), job->start_us);
}

static bool find_entry(store *self, const EnergyJob *job, job_entry *entry, GError **why)
{
	g_autoptr(statement) query = store_prepare(
		self, why, "SELECT payer, curve FROM energy_jobs WHERE row = ?", "i", entry->row);
	if (!store_next_row(self, query, why))
		return !*why && begin_entry(self, job, entry, why);
	entry->association = sqlite3_column_int64(query, 0);
	entry->has_row = true;
	const void *packed = sqlite3_column_blob(query, 1);
	curve_unpack(&entry->power, packed, (size_t)sqlite3_column_bytes(query, 1));
	return true;
}

typedef struct {
	period span;
	double watts;
} stretch;

/* The samples, cut to `span`. Time that they leave out has the mean power, unless readings were
 * missed: then only the time after the last has any, which is what the samples have not told. */
static GArray *list_stretches(const EnergyJob *job, period span, uint64_t energy_uj)
{
	double mean_watts = (double)energy_uj / (double)MAX(span.end_us - span.start_us, 1);
	bool has_gap = job->covered_us + SECOND_US < job->span_us;
	double left_uj = (double)energy_uj;
	double most_watts = mean_watts;
	GArray *list = g_array_new(FALSE, FALSE, sizeof(stretch));
	int64_t at_us = span.start_us;
	for (size_t i = 0; i < job->n_samples; i++) {
		const EnergySample *sample = job->samples[i];
		period cut = { MAX(sample->start_us, at_us), MIN(sample->end_us, span.end_us) };
		if (cut.start_us >= cut.end_us)
			continue;
		if (at_us < cut.start_us)
			g_array_append_val(list, ((stretch){ { at_us, cut.start_us },
							     has_gap ? 0 : mean_watts }));
		g_array_append_val(list, ((stretch){ cut, sample->watts }));
		left_uj -= (double)sample->watts * (double)(cut.end_us - cut.start_us);
		most_watts = MAX(most_watts, sample->watts);
		at_us = cut.end_us;
	}
	if (at_us >= span.end_us)
		return list;
	/* The samples' rounding must not become a peak in a short remainder. */
	double left_watts = CLAMP(left_uj / (double)(span.end_us - at_us), 0, most_watts);
	g_array_append_val(
		list, ((stretch){ { at_us, span.end_us }, has_gap ? left_watts : mean_watts }));
	return list;
}

static double stretch_uj(const GArray *list, guint index)
{
	const stretch *each = &g_array_index(list, stretch, index);
	return each->watts * (double)(each->span.end_us - each->span.start_us);
}

/* Samples are rounded, so they give only the shape: the curve gets exactly the job's energy. */
static void add_to_curve(curve *power, const EnergyJob *job, period span, uint64_t energy_uj)
{
	g_autoptr(GArray) list = list_stretches(job, span, energy_uj);
	double whole = 0;
	for (guint i = 0; i < list->len; i++)
		whole += stretch_uj(list, i);
	double so_far = 0;
	uint64_t given_uj = 0;
	for (guint i = 0; whole > 0 && i < list->len; i++) {
		so_far += stretch_uj(list, i);
		uint64_t due_uj = (uint64_t)((double)energy_uj * (so_far / whole));
		due_uj = so_far >= whole ? energy_uj : CLAMP(due_uj, given_uj, energy_uj);
		curve_add(power, g_array_index(list, stretch, i).span, due_uj - given_uj);
		given_uj = due_uj;
	}
	curve_add(power, span, energy_uj - given_uj);
}

static bool add_share(store *self, const job_entry *entry, const EnergyJob *job,
		      const EnergyShare *share, int64_t device, GError **error)
{
	return store_execute(self, error,
			     "INSERT INTO energy_shares VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
			     " ON CONFLICT (job_row, node, device) DO UPDATE SET"
			     " static_uj = static_uj + ?4, dynamic_uj = dynamic_uj + ?5,"
			     " method = max(method, ?6)",
			     "itiiii", entry->row, job->node, device, (int64_t)share->static_uj,
			     (int64_t)share->dynamic_uj, (int64_t)share->method);
}

static bool add_step(store *self, const job_entry *entry, const EnergyStep *step, GError **error)
{
	return store_execute(self, error,
			     "INSERT INTO energy_steps VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
			     " ON CONFLICT (job_row, id) DO UPDATE SET"
			     " nodes_ended = nodes_ended + ?3, span_us = span_us + ?4,"
			     " covered_us = covered_us + ?5, energy_uj = energy_uj + ?6,"
			     " method = max(method, ?7)",
			     "iiiiiii", entry->row, (int64_t)step->step, (int64_t)step->ended,
			     (int64_t)step->span_us, (int64_t)step->covered_us,
			     (int64_t)(step->static_uj + step->dynamic_uj),
			     (int64_t)(step->has_method ? step->method : 0));
}

static bool add_to_job(store *self, job_entry *entry, const EnergyJob *job, period span,
		       const int64_t *devices, GError **error)
{
	uint64_t energy_uj = 0;
	int64_t method = 0;
	int64_t by_allocation = 0;
	for (size_t i = 0; i < job->n_shares; i++) {
		const EnergyShare *share = job->shares[i];
		energy_uj += share->static_uj + share->dynamic_uj;
		method = MAX(method, (int64_t)share->method);
		by_allocation |= share->by_allocation;
		if (!add_share(self, entry, job, share, devices[share->device], error))
			return false;
	}
	for (size_t i = 0; i < job->n_steps; i++) {
		if (!add_step(self, entry, job->steps[i], error))
			return false;
	}
	if (job->n_shares)
		add_to_curve(&entry->power, job, span, energy_uj);
	g_autoptr(GBytes) packed = curve_pack(&entry->power);
	return store_execute(
		self, error,
		"UPDATE energy_jobs SET first_us = min(first_us, ?), last_us = max(last_us, ?),"
		" nodes_ended = nodes_ended + ?, ended_span_us = ended_span_us + ?,"
		" span_us = span_us + ?, covered_us = covered_us + ?, energy_uj = energy_uj + ?,"
		" method = max(method, ?), by_allocation = by_allocation | ?, curve = ? WHERE row "
		"= ?",
		"iiiiiiiiibi", job->start_us, span.end_us, (int64_t)job->has_end_us,
		job->has_end_us ? MAX(job->end_us - job->start_us, 0) : 0, (int64_t)job->span_us,
		(int64_t)job->covered_us, (int64_t)energy_uj, method, by_allocation, packed,
		entry->row);
}

static bool add_to_association(store *self, int64_t association, const EnergyBatch *batch,
			       const EnergyJob *job, period span, const int64_t *devices,
			       GError **error)
{
	slot_entry entry = { .association = association,
			     .span = span,
			     .span_us = job->span_us,
			     .covered_us = job->covered_us };
	for (size_t i = 0; i < job->n_shares; i++) {
		const EnergyShare *share = job->shares[i];
		entry.device = devices[share->device];
		entry.used_uj = share->static_uj + share->dynamic_uj;
		entry.method = share->method;
		if (!slots_add(self, &entry, error))
			return false;
	}
	if (job->n_shares || !batch->n_devices)
		return true;
	/* Time in which nothing was read still counts against the association's coverage. */
	entry.device = devices[0];
	return slots_add(self, &entry, error);
}

bool jobs_add(store *self, const EnergyBatch *batch, const EnergyJob *job, const int64_t *devices,
	      GError **error)
{
	int64_t end_us = job->has_end_us ? MIN(job->end_us, batch->end_us) : batch->end_us;
	period span = { MIN(MAX(job->start_us, batch->start_us), end_us), end_us };
	job_entry entry = { job_row(job->job, job->attempt) };
	GError *why = NULL;
	if (find_entry(self, job, &entry, &why) &&
	    add_to_association(self, entry.association, batch, job, span, devices, &why) &&
	    entry.has_row)
		add_to_job(self, &entry, job, span, devices, &why);
	return no_failure(why, error);
}

static bool purge(store *self, void *data, GError **error)
{
	return store_execute(self, error,
			     "DELETE FROM energy_jobs WHERE name IS NOT NULL AND last_us < ?", "i",
			     *(const int64_t *)data);
}

void ledger_purge_jobs(store_batch *commit, int64_t before_us)
{
	store_add_change(commit, purge, g_memdup2(&before_us, sizeof(before_us)), g_free);
}
