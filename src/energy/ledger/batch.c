/* Stores a meter's batch in the cluster's tables, the jobs' tables and the outbox, exactly once. */

#include "energy/ledger/internal.h"

typedef struct {
	int64_t device, association;
	period span;
	uint64_t used_uj, other_uj;
	int64_t method;
	uint64_t span_us, covered_us;
} slot_entry;

/* The cluster's tables. An entry goes to the slot in which it ends, and keeps the times from its
 * first amount to its last, so a window has to divide only what really lies across its edge. */

#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
#define TIDY_EVERY_US (20 * MINUTE_US)

/* New slots are a second wide. Each width is a multiple of the one before. */
static const struct {
	int64_t age_us, width_us;
} tiers[] = {
	{ HOUR_US, 5 * MINUTE_US },
	{ DAY_US, HOUR_US },
	{ 14 * DAY_US, DAY_US },
	{ 400 * DAY_US, 30 * DAY_US },
};

#define ADD_TO_SLOT                                                                                \
	" ON CONFLICT (device, slot_us, payer) DO UPDATE SET"                                      \
	" start_us = min(start_us, excluded.start_us), end_us = max(end_us, excluded.end_us),"     \
	" used_uj = used_uj + excluded.used_uj, other_uj = other_uj + excluded.other_uj,"          \
	" method = max(method, excluded.method), span_us = span_us + excluded.span_us,"            \
	" covered_us = covered_us + excluded.covered_us"
#define TOO_NARROW " FROM energy_slots WHERE device = ?1 AND slot_us < ?2 AND slot_us % ?3"

static bool slots_add(store *self, const slot_entry *entry, GError **error)
{
	int64_t end_us = MAX(entry->span.end_us, 1);
	int64_t slot_us = (end_us + SECOND_US - 1) / SECOND_US * SECOND_US;
	return store_execute(
		self, error,
		"INSERT INTO energy_slots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)" ADD_TO_SLOT,
		"iiiiiiiiii", entry->device, slot_us, entry->association, entry->span.start_us,
		end_us, (int64_t)entry->used_uj, (int64_t)entry->other_uj, entry->method,
		(int64_t)entry->span_us, (int64_t)entry->covered_us);
}

static bool tidy(store *self, int64_t device, int64_t now_us, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
		int64_t width_us = tiers[i].width_us;
		int64_t before_us = (now_us - tiers[i].age_us) / width_us * width_us;
		if (!store_execute(
			    self, error,
			    "INSERT INTO energy_slots SELECT device, (slot_us / ?3 + 1) * ?3,"
			    " payer, start_us, end_us, used_uj, other_uj, method, span_us,"
			    " covered_us" TOO_NARROW ADD_TO_SLOT,
			    "iii", device, before_us, width_us) ||
		    !store_execute(self, error, "DELETE" TOO_NARROW, "iii", device, before_us,
				   width_us))
			return false;
	}
	return true;
}

static char *describe(const EnergyDevice *device)
{
	if (g_str_equal(device->source, "estimate"))
		return g_strdup_printf("%.255s", device->name);
	return g_strdup_printf("%.255s (%.32s%s)", device->name, device->source,
			       device->integrated ? ", from power samples" : "");
}

/* The device's number, which it gets now if it is new. Also widens its old slots, if that is due.
 */
static bool slots_open_device(store *self, const EnergyBatch *batch, const EnergyDevice *device,
			      int64_t *id, GError **error)
{
	GError *why = NULL;
	statement *query =
		store_prepare(self, &why,
			      "SELECT id FROM energy_devices WHERE node = ? AND uid = ?"
			      " AND abs(tidied_us - ?) < ?",
			      "ttii", batch->node, device->id, batch->end_us, TIDY_EVERY_US);
	*id = 0;
	if (!ledger_read_number(self, query, &why, id) || *id)
		return no_failure(why, error);
	g_autofree char *detail = describe(device);
	if (!store_execute(self, error,
			   "INSERT INTO energy_devices VALUES (NULL, ?1, ?2, ?3, ?4)"
			   " ON CONFLICT (node, uid) DO UPDATE SET detail = ?3, tidied_us = ?4",
			   "ttti", batch->node, device->id, detail, batch->end_us))
		return false;
	query = store_prepare(self, &why,
			      "SELECT id FROM energy_devices WHERE node = ? AND uid = ?", "tt",
			      batch->node, device->id);
	/* A node's clock may be far ahead, and must not make all slots old. */
	if (ledger_read_number(self, query, &why, id))
		tidy(self, *id, MIN(batch->end_us, clock_now_us()), &why);
	return no_failure(why, error);
}

static bool slots_find_association(store *self, uint32_t uid, const char *account, int64_t *id,
				   GError **error)
{
	GError *why = NULL;
	const char *name = account ? account : "";
	statement *query = store_prepare(
		self, &why, "SELECT id FROM energy_payers WHERE uid = ? AND account = ?", "it",
		(int64_t)uid, name);
	*id = 0;
	if (ledger_read_number(self, query, &why, id) && !*id &&
	    store_execute(self, &why, "INSERT INTO energy_payers VALUES (NULL, ?, ?)", "it",
			  (int64_t)uid, name))
		*id = sqlite3_last_insert_rowid(self->db);
	return no_failure(why, error);
}

/* A job's part of a batch: into the jobs' tables, and to its association in the cluster's. */

typedef struct {
	int64_t row, association;
	bool has_row; /* false for a job whose record has been purged */
	curve power;
} job_entry;

/* The jobs' tables. `devices` has the numbers of the batch's. */
static bool jobs_add_allocation(store *self, const EnergyAllocation *told, GError **error)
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
	FOR_REPEATED (const EnergySample *, sample, job, samples) {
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
	FOR_REPEATED (const EnergyShare *, share, job, shares) {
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
	FOR_REPEATED (const EnergyShare *, share, job, shares) {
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

static bool jobs_add(store *self, const EnergyBatch *batch, const EnergyJob *job,
		     const int64_t *devices, GError **error)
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
			     "the batch does not balance, or has a value that is out of range");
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
	ExportBatch entry = { MESSAGE_OF(export_batch), .batch = batch, .n_figures = figures->len,
			      .figures = (ExportFigure **)figures->pdata };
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
