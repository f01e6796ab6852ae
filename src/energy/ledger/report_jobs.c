/* A report from the jobs' tables. A window takes its part of a job from the job's curve, and the
 * job's shares divide that in the proportions of the whole run. */
#include "base/task_set.h"
#include "core/states.h"
#include "energy/ledger/internal.h"

#define JOBS_IN_A_PIECE 256

/* One attempt. Beside stock Slurm it has no record. */
typedef struct {
	int64_t row;
	JobRecord *record;
	const char *label, *name;
	EnergyFigure *figure;
	uint64_t within_uj;
	amounts blank; /* its coverage, and no energy */
} subject;

static GArray *find_rows(store *source, const EnergyJobChoice *choice, GError **why)
{
	JobQuery query = JOB_QUERY__INIT;
	Target part = TARGET__INIT;
	Target *parts[] = { &part };
	uint32_t id = part.job = choice->job;
	part.array_tasks = choice->array_tasks;
	query.all_attempts = true;
	query.jobs = &id;
	query.n_jobs = !choice->array_tasks;
	query.array_parts = parts;
	query.n_array_parts = !query.n_jobs;
	GArray *rows = store_find_jobs(source, &query, why);
	if (!rows || choice->array_tasks || choice->has_het_offset)
		return rows;
	g_autoptr(statement) foreign = store_prepare(source, why,
						     "SELECT row FROM energy_jobs WHERE row >= ?1 "
						     "AND row < ?1 + ?2 AND name IS NOT NULL",
						     "ii", job_row(id, 0), job_row(1, 0));
	while (store_next_row(source, foreign, why))
		g_array_append_val(rows, (int64_t){ sqlite3_column_int64(foreign, 0) });
	return rows;
}

static bool is_chosen(const JobRecord *record, const EnergyJobChoice *choice)
{
	if (choice->has_het_offset)
		return record->het_leader && record->het_offset == choice->het_offset;
	if (!choice->array_tasks)
		return true;
	g_auto(task_set) wanted = { 0 };
	g_auto(task_set) waiting = { 0 };
	const ArrayPart *array = record->array;
	if (!array || array->job != choice->job ||
	    !task_set_parse(&wanted, choice->array_tasks, NULL))
		return false;
	if (array->has_task)
		return task_set_has(&wanted, array->task);
	if (!array->tasks || !task_set_parse(&waiting, array->tasks, NULL))
		return false;
	g_auto(task_set) common = task_set_common(&wanted, &waiting);
	return common.count;
}

static char *label_of(int64_t row, const JobRecord *record)
{
	if (record && record->array && record->array->has_task)
		return g_strdup_printf("%u_%u", record->array->job, record->array->task);
	if (record && record->het_leader)
		return g_strdup_printf("%u+%u", record->het_leader, record->het_offset);
	return g_strdup_printf("%u", (uint32_t)(row >> ATTEMPT_BITS));
}

static void add_shares(ledger_report *self, store *source, const subject *job, amounts *whole,
		       GError **why)
{
	g_autoptr(statement) share = store_prepare(
		source, why,
		"SELECT static_uj, dynamic_uj, method, s.node, d.node, uid, detail"
		" FROM energy_shares s JOIN energy_devices d ON id = device WHERE job_row = ?",
		"i", job->row);
	uint64_t so_far_uj = 0;
	uint64_t given_uj = 0;
	while (store_next_row(source, share, why)) {
		uint64_t share_uj = column_amount(share, 0) + column_amount(share, 1);
		so_far_uj += share_uj;
		uint64_t part_uj =
			portion(job->within_uj, so_far_uj, job->figure->energy_uj) - given_uj;
		amounts part = job->blank;
		part.jobs_uj = part_uj;
		part.method = sqlite3_column_int(share, 2);
		given_uj += part_uj;
		whole->static_uj += portion(part_uj, column_amount(share, 0), share_uj);
		report_add_device(self, column_text(share, 3), column_text(share, 4),
				  column_text(share, 5), column_text(share, 6), &part);
	}
}

/* Steps have no curve, so they are listed only where the window has the whole job. */
static void add_steps(ledger_report *self, const subject *job)
{
	for (size_t i = 0; job->record && i < job->record->n_steps; i++) {
		const StepRecord *step = job->record->steps[i];
		g_autofree char *label = step->id == STEP_BATCH
						 ? g_strconcat(job->label, ".batch", NULL)
						 : g_strdup_printf("%s.%u", job->label, step->id);
		amounts part = { .span_us = 1 };
		if (step->energy)
			part = (amounts){ .jobs_uj = step->energy->energy_uj,
					  .method = (int)step->energy->method,
					  .span_us = 1,
					  .covered_us = step->energy->coverage };
		report_add_line(self, ENERGY_GROUP__ENERGY_BY_STEP, label, step->name, &part);
	}
}

/* `entry` is its row of energy_jobs. */
static void add_metered(ledger_report *self, store *source, subject *job, statement *entry,
			GError **why)
{
	curve power;
	const void *packed = sqlite3_column_blob(entry, 0);
	curve_unpack(&power, packed, (size_t)sqlite3_column_bytes(entry, 0));
	if (power.end_us <= self->window.start_us || power.start_us >= self->window.end_us)
		return;
	job->within_uj = curve_add_curve(&self->power, &power, self->window);
	job->blank.span_us = MAX(sqlite3_column_double(entry, 1), 1);
	job->blank.covered_us = job->blank.span_us * job->figure->coverage;
	amounts whole = job->blank;
	whole.jobs_uj = job->within_uj;
	whole.method = (int)job->figure->method;
	self->by_allocation += sqlite3_column_int(entry, 2) != 0;
	add_shares(self, source, job, &whole, why);
	report_add_totals(self, &whole, (period){ power.start_us, power.end_us });
	report_add_association(self, sqlite3_column_int64(entry, 3), column_text(entry, 4), &whole);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_JOB, job->label, job->name, &whole);
	if (job->within_uj == job->figure->energy_uj)
		add_steps(self, job);
}

static void add_unmetered(ledger_report *self, const subject *job)
{
	const JobRecord *record = job->record;
	amounts nothing = { 0 };
	if (record && record->end_us)
		nothing.span_us =
			(double)record->nodes * (double)(record->end_us - record->start_us);
	self->unmetered++;
	report_add_totals(self, &nothing, self->window);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_JOB, job->label, job->name, &nothing);
}

static void add_job(ledger_report *self, store *source, subject *job, arena *pool, GError **why)
{
	const JobRecord *record = job->record;
	if (record && !record->n_shares)
		return;
	self->started++;
	for (size_t i = 0; record && i < record->n_shares; i++)
		g_hash_table_add(self->nodes, g_strdup(record->shares[i]->node));
	g_autoptr(statement) entry =
		store_prepare(source, why,
			      "SELECT curve, span_us, by_allocation, uid, account, name"
			      " FROM energy_jobs JOIN energy_payers ON id = payer WHERE row = ?",
			      "i", job->row);
	bool has_row = store_next_row(source, entry, why);
	if (*why || (!record && !has_row))
		return;
	job->label = arena_adopt(pool, label_of(job->row, record));
	job->name = record ? record->spec->name : column_text(entry, 5);
	if (!figure_of_job(source, job->row, record ? record->end_us : 0, pool, &job->figure, why))
		return;
	self->nodes_unknown |= !record && !job->figure;
	if (job->figure)
		add_metered(self, source, job, entry, why);
	else
		add_unmetered(self, job);
}

static void add_row(ledger_report *self, store *source, int64_t row, GError **why)
{
	g_autoptr(arena) pool = arena_new();
	subject job = { row };
	int64_t has_record = 0;
	statement *query = store_prepare(source, why, "SELECT 1 FROM jobs WHERE row = ?", "i", row);
	step_choice steps = self->groups[ENERGY_GROUP__ENERGY_BY_STEP] ? STEPS_ALL : STEPS_NONE;
	if (!ledger_read_number(source, query, why, &has_record) ||
	    (has_record && !(job.record = store_read_job(source, row, steps, pool, why))) ||
	    (job.record && !is_chosen(job.record, self->query->jobs[self->choices_begun - 1])))
		return;
	self->rows_found++;
	if (g_hash_table_add(self->counted, arena_copy(self->pool, &row, sizeof(row))))
		add_job(self, source, &job, pool, why);
}

static void remark_on_jobs(ledger_report *self)
{
	if (!self->started)
		report_remark(self, "the job has not started");
	if (self->unmetered && self->started == 1)
		report_remark(self, "no meter has reported on this job");
	else if (self->unmetered)
		report_remark(self, "no meter has reported on %u of these %u jobs", self->unmetered,
			      self->started);
	if (self->by_allocation)
		report_remark(self,
			      "idle power was not known yet, so for some of the time energy was "
			      "divided by allocation alone, and not by use");
}

static bool refuse_choice(const EnergyJobChoice *choice, GError **error)
{
	g_autofree char *part = choice->has_het_offset ? g_strdup_printf("+%u", choice->het_offset)
						       : g_strconcat(choice->array_tasks ? "_" : "",
								     choice->array_tasks, NULL);
	return fail(error, ERROR_INVALID, "there is no job %u%.80s, or it has been purged",
		    choice->job, part);
}

bool report_advance_jobs(ledger_report *self, store *source, bool *done, GError **error)
{
	GError *why = NULL;
	*done = false;
	if (!self->rows) {
		self->rows = find_rows(source, self->query->jobs[self->choices_begun++], &why);
		self->rows_read = self->rows_found = 0;
	}
	for (int i = 0; !why && i < JOBS_IN_A_PIECE && self->rows_read < self->rows->len; i++)
		add_row(self, source, g_array_index(self->rows, int64_t, self->rows_read++), &why);
	if (why || self->rows_read < self->rows->len)
		return no_failure(why, error);
	if (!self->rows_found)
		return refuse_choice(self->query->jobs[self->choices_begun - 1], error);
	g_clear_pointer(&self->rows, g_array_unref);
	*done = self->choices_begun == self->query->n_jobs;
	if (*done)
		remark_on_jobs(self);
	return true;
}
