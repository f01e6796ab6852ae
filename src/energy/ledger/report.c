/* Energy reports, as `slipway energy` asks for them. A report on the cluster sums the cluster's
 * tables, and one on some jobs sums the jobs' tables. Either is read in short pieces, so that
 * commits go on meanwhile. */
#include <math.h>

#include "base/hostlist.h"
#include "base/task_set.h"
#include "base/text.h"
#include "core/states.h"
#include "energy/ledger/internal.h"

/* The figures of jobs and steps. Coverage also counts the nodes that sent nothing, or fell silent.
 */

/* A meter reads a moment after each event, so its spans differ by that from the time between the
 * events. Once every node has told of the end, more than this is missing only where batches are. */
#define READING_LAG_US 500000

/* The first three columns are the energy, the method and the time covered. */
static EnergyFigure *figure_from(statement *query, double span_us, arena *pool)
{
	EnergyFigure *figure = message_new(pool, energy_figure);
	double covered_us = sqlite3_column_double(query, 2);
	figure->energy_uj = column_amount(query, 0);
	figure->method = sqlite3_column_int(query, 1);
	figure->coverage = covered_us < span_us ? covered_us / span_us : 1;
	return figure;
}

bool figure_of_job(store *self, int64_t row, int64_t end_us, arena *pool, EnergyFigure **figure,
		   GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT energy_uj, method, covered_us, span_us, ended_span_us +"
			      " max(nodes - nodes_ended, 0) * (max(last_us, ?) - first_us),"
			      " (nodes_ended >= nodes) * nodes"
			      " FROM energy_jobs WHERE row = ? AND method",
			      "ii", end_us, row);
	if (!store_next_row(self, query, &why))
		return no_failure(why, error);
	double span_us = sqlite3_column_double(query, 3);
	double whole_us = sqlite3_column_double(query, 4);
	if (whole_us > span_us + sqlite3_column_double(query, 5) * READING_LAG_US)
		span_us = whole_us;
	*figure = figure_from(query, span_us, pool);
	return true;
}

bool figure_of_step(store *self, int64_t row, const StepRecord *step, arena *pool,
		    EnergyFigure **figure, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT energy_uj, method, covered_us, span_us, nodes_ended"
			      " FROM energy_steps WHERE job_row = ? AND id = ? AND method",
			      "ii", row, (int64_t)step->id);
	if (!store_next_row(self, query, &why))
		return no_failure(why, error);
	double span_us = sqlite3_column_double(query, 3);
	double whole_us = (double)step->n_allocs * (double)(step->end_us - step->start_us);
	if (step->end_us && column_amount(query, 4) < step->n_allocs)
		span_us = MAX(span_us, whole_us);
	*figure = figure_from(query, span_us, pool);
	return true;
}

bool ledger_attach(store *self, JobRecord *job, arena *pool, GError **error)
{
	int64_t row = job_row(job->id, job->attempt);
	/* A later attempt starts as a copy of a record that was read. */
	job->energy = NULL;
	if (!job->start_us)
		return true;
	if (!figure_of_job(self, row, job->end_us, pool, &job->energy, error))
		return false;
	for (size_t i = 0; job->energy && i < job->n_steps; i++) {
		if (!figure_of_step(self, row, job->steps[i], pool, &job->steps[i]->energy, error))
			return false;
	}
	return true;
}

/* The sums that every report adds to, and the message that they become. */

typedef struct {
	energy_sum jobs_uj, idle_uj, other_uj, static_uj;
	int method;
	double span_us, covered_us;
} amounts;

#define GROUP_COUNT (ENERGY_GROUP__ENERGY_BY_STEP + 1)

struct ledger_report {
	arena *pool;
	EnergyQuery *query;
	period window;
	period seen; /* what was metered within it */
	amounts totals;
	GHashTable *groups[GROUP_COUNT]; /* lines by name, for the groups that were asked for */
	GPtrArray *remarks;              /* sentences in `pool` */
	GHashTable *problems;            /* from a sentence to a GPtrArray of nodes */

	int64_t last_device; /* that has been read */

	size_t choices_begun;
	GArray *rows; /* of the last of those */
	guint rows_read, rows_found;
	GHashTable *counted; /* rows that are in the report, as int64_t * */
	GHashTable *nodes;   /* that they ran on */
	guint started, unmetered, by_allocation;
	bool nodes_unknown; /* of a job beside stock Slurm that lacks readings */

	curve power;
	curve jobs_power; /* of the cluster: the jobs' part of `power`, in the same bins */
};

/* A table that would be longer sums the rest in one line, so that it fits a frame. */
#define MOST_LINES 100000
#define MOST_TEXT_BYTES 300
#define REST "(the rest)"

typedef struct {
	char *name, *detail;
	amounts sum;
} line;

ledger_report *ledger_report_new(const EnergyQuery *query)
{
	ledger_report *self = NEW(ledger_report, .pool = arena_new());
	self->query = message_copy(self->pool, query);
	self->window = (period){ query->start_us, MAX(query->start_us, query->end_us) };
	self->seen = (period){ TIME_NEVER, 0 };
	for (size_t i = 0; i < query->n_groups; i++) {
		unsigned group = query->groups[i];
		if (group < GROUP_COUNT && !self->groups[group])
			self->groups[group] =
				group == ENERGY_GROUP__ENERGY_BY_ACCOUNT
					? g_hash_table_new(text_hash_any_case, text_equal_any_case)
					: g_hash_table_new(g_str_hash, g_str_equal);
	}
	self->remarks = g_ptr_array_new();
	self->problems = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref);
	self->counted = g_hash_table_new(g_int64_hash, g_int64_equal);
	self->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return self;
}

void ledger_report_free(ledger_report *report)
{
	if (!report)
		return;
	for (size_t i = 0; i < GROUP_COUNT; i++)
		g_clear_pointer(&report->groups[i], g_hash_table_unref);
	g_ptr_array_unref(report->remarks);
	g_hash_table_unref(report->problems);
	g_hash_table_unref(report->counted);
	g_hash_table_unref(report->nodes);
	g_clear_pointer(&report->rows, g_array_unref);
	arena_free(report->pool);
	g_free(report);
}

static void add(amounts *sum, const amounts *more)
{
	sum->jobs_uj += more->jobs_uj;
	sum->idle_uj += more->idle_uj;
	sum->other_uj += more->other_uj;
	sum->static_uj += more->static_uj;
	sum->method = MAX(sum->method, more->method);
	sum->span_us += more->span_us;
	sum->covered_us += more->covered_us;
}

static void report_add_totals(ledger_report *self, const amounts *more, period span)
{
	add(&self->totals, more);
	if (!more->method)
		return;
	self->seen.start_us = MIN(self->seen.start_us, MAX(span.start_us, self->window.start_us));
	self->seen.end_us = MAX(self->seen.end_us, MIN(span.end_us, self->window.end_us));
}

/* Does nothing for a group that was not asked for. */
static void report_add_line(ledger_report *self, EnergyGroup group, const char *name,
			    const char *detail, const amounts *more)
{
	GHashTable *lines = self->groups[group];
	if (!lines)
		return;
	/* An earlier release took accounts of any length. */
	g_autofree char *cut =
		strlen(name) > MOST_TEXT_BYTES ? g_strndup(name, MOST_TEXT_BYTES) : NULL;
	name = cut ? cut : name;
	line *found = g_hash_table_lookup(lines, name);
	if (!found && g_hash_table_size(lines) >= MOST_LINES) {
		found = g_hash_table_lookup(lines, REST);
		name = REST;
		detail = NULL;
	}
	if (!found) {
		found = arena_array(self->pool, line, 1);
		found->name = arena_strdup(self->pool, name);
		found->detail =
			detail ? arena_adopt(self->pool, g_strndup(detail, MOST_TEXT_BYTES)) : NULL;
		g_hash_table_insert(lines, found->name, found);
	}
	add(&found->sum, more);
}

static void report_add_association(ledger_report *self, int64_t uid, const char *account,
				   const amounts *more)
{
	char number[24] = "";
	if (uid != UNKNOWN_UID)
		g_snprintf(number, sizeof(number), "%u", (uint32_t)uid);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_USER, number, NULL, more);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_ACCOUNT, account, NULL, more);
}

static void report_add_device(ledger_report *self, const char *node, const char *meter_node,
			      const char *uid, const char *detail, const amounts *more)
{
	g_autofree char *name = g_strconcat(meter_node, "/", uid, NULL);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_NODE, node, NULL, more);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_DEVICE, name, detail, more);
}

G_GNUC_PRINTF(2, 3)
static void report_remark(ledger_report *self, const char *format, ...)
{
	g_ptr_array_add(self->remarks, arena_adopt(self->pool, FORMATTED(format)));
}

bool ledger_report_concerns(const ledger_report *report, const char *node)
{
	return !report->query->n_jobs || report->nodes_unknown ||
	       g_hash_table_contains(report->nodes, node);
}

void ledger_report_add_problem(ledger_report *report, const char *node, const char *problem)
{
	GPtrArray *nodes = g_hash_table_lookup(report->problems, problem);
	if (!nodes) {
		nodes = g_ptr_array_new();
		g_hash_table_insert(report->problems, arena_strdup(report->pool, problem), nodes);
	}
	g_ptr_array_add(nodes, arena_strdup(report->pool, node));
}

static EnergyLine *line_message(const ledger_report *self, const line *source)
{
	const amounts *sum = &source->sum;
	EnergyLine *made = message_new(self->pool, energy_line);
	made->name = source->name;
	made->detail = source->detail;
	energy_sum_set(made, jobs, sum->jobs_uj);
	energy_sum_set(made, idle, sum->idle_uj);
	energy_sum_set(made, other, sum->other_uj);
	if (sum->method) {
		message_set(made, method, sum->method);
		made->coverage =
			sum->covered_us < sum->span_us ? sum->covered_us / sum->span_us : 1;
	}
	return made;
}

static int by_name(const void *a, const void *b)
{
	return hostlist_compare(((const line *)a)->name, ((const line *)b)->name);
}

static EnergyTable *table_message(const ledger_report *self, EnergyGroup group)
{
	g_autoptr(GList) lines = g_list_sort(g_hash_table_get_values(self->groups[group]), by_name);
	EnergyTable *table = message_new(self->pool, energy_table);
	table->group = group;
	table->lines =
		arena_array(self->pool, EnergyLine *, g_hash_table_size(self->groups[group]));
	for (const GList *place = lines; place; place = place->next)
		table->lines[table->n_lines++] = line_message(self, place->data);
	return table;
}

/* A bin with no energy at all is a gap in the readings, so it has no entry. */
static void set_power(const ledger_report *self, EnergyReport *report)
{
	report->power = arena_array(self->pool, EnergyPower *, self->power.count);
	for (size_t i = 0; i < self->power.count; i++) {
		if (!self->power.bins_uj[i])
			continue;
		period bin = curve_bin(&self->power, i);
		EnergyPower *added = message_new(self->pool, energy_power);
		added->start_us = bin.start_us;
		added->end_us = bin.end_us;
		double span_us = (double)(bin.end_us - bin.start_us);
		added->watts = round((double)self->power.bins_uj[i] / span_us);
		if (self->jobs_power.count)
			message_set(added, jobs_watts,
				    round((double)self->jobs_power.bins_uj[i] / span_us));
		report->power[report->n_power++] = added;
	}
}

static void remark_on_problems(ledger_report *self)
{
	g_autoptr(GList) problems =
		g_list_sort(g_hash_table_get_keys(self->problems), (GCompareFunc)strcmp);
	for (const GList *place = problems; place; place = place->next) {
		GPtrArray *nodes = g_hash_table_lookup(self->problems, place->data);
		hostlist_sort((const char **)nodes->pdata, nodes->len);
		g_autofree char *list = hostlist_fold((const char **)nodes->pdata, nodes->len);
		report_remark(self, "%s: %s", list, (const char *)place->data);
	}
}

EnergyReport *ledger_report_finish(ledger_report *report, const accounting_config *rates)
{
	EnergyReport *made = message_new(report->pool, energy_report);
	made->totals = line_message(report, &(line){ "total", NULL, report->totals });
	if (report->totals.method) {
		made->start_us = report->seen.start_us;
		made->end_us = report->seen.end_us;
		made->has_static_uj = report->query->n_jobs > 0;
		energy_sum_set(made, static, report->totals.static_uj);
	}
	made->tables = arena_array(report->pool, EnergyTable *, GROUP_COUNT);
	for (unsigned group = 1; group < GROUP_COUNT; group++) {
		if (report->groups[group])
			made->tables[made->n_tables++] = table_message(report, group);
	}
	if (rates->price_per_kwh > 0) {
		message_set(made, price_per_kwh, rates->price_per_kwh);
		made->currency = rates->currency;
	}
	if (rates->co2_g_per_kwh > 0)
		message_set(made, co2_g_per_kwh, rates->co2_g_per_kwh);
	set_power(report, made);
	remark_on_problems(report);
	if (!report->totals.method && !report->remarks->len)
		report_remark(report, "no meter has reported on this time");
	made->n_problems = report->remarks->len;
	made->problems = (char **)report->remarks->pdata;
	return made;
}

/* A report from the cluster's tables. Slots are merged within a device only, so reading each device
 * in one piece counts every amount once, whatever is committed between the pieces. */

#define SLOTS_IN_A_PIECE 10000

typedef struct {
	amounts sum;
	period span;
} device_sum;

static void add_power(ledger_report *self, period span, uint64_t jobs_uj, uint64_t rest_uj)
{
	if (!self->query->with_power || span.start_us >= span.end_us)
		return;
	curve_add(&self->power, span, jobs_uj + rest_uj);
	curve_add(&self->jobs_power, span, jobs_uj);
}

static void add_slot(ledger_report *self, statement *slot, device_sum *device)
{
	period span = { sqlite3_column_int64(slot, 0), sqlite3_column_int64(slot, 1) };
	period within = { MAX(span.start_us, self->window.start_us),
			  MIN(span.end_us, self->window.end_us) };
	uint64_t used_uj = period_share(column_amount(slot, 2), span, self->window);
	amounts part = {
		.method = sqlite3_column_int(slot, 4),
		.span_us = (double)period_share(column_amount(slot, 5), span, self->window),
		.covered_us = (double)period_share(column_amount(slot, 6), span, self->window),
	};
	if (sqlite3_column_type(slot, 7) != SQLITE_NULL) {
		part.jobs_uj = used_uj;
		report_add_association(self, sqlite3_column_int64(slot, 7), column_text(slot, 8),
				       &part);
		device->sum.jobs_uj += used_uj;
		add_power(self, within, used_uj, 0);
		/* However it was divided, the device's own total was measured. */
		if (part.method && part.method != ENERGY_METHOD__ENERGY_ESTIMATED)
			part.method = ENERGY_METHOD__ENERGY_MEASURED;
	} else {
		uint64_t other_uj = period_share(column_amount(slot, 3), span, self->window);
		device->sum.idle_uj += used_uj;
		device->sum.other_uj += other_uj;
		add_power(self, within, 0, used_uj + other_uj);
		device->sum.covered_us += part.covered_us;
	}
	device->sum.method = MAX(device->sum.method, part.method);
	device->span.start_us = MIN(device->span.start_us, within.start_us);
	device->span.end_us = MAX(device->span.end_us, within.end_us);
}

/* Returns the number of slots. */
static size_t add_device(ledger_report *self, store *source, statement *device, GError **why)
{
	g_autoptr(statement) slot = store_prepare(
		source, why,
		"SELECT start_us, end_us, used_uj, other_uj, method, span_us, covered_us, uid,"
		" account FROM energy_slots LEFT JOIN energy_payers ON id = payer"
		" WHERE device = ?1 AND slot_us > ?2 AND end_us > ?2"
		" AND (start_us < ?3 OR end_us <= ?3)",
		"iii", self->last_device, self->window.start_us, self->window.end_us);
	device_sum total = { .span = { TIME_NEVER, 0 } };
	size_t count = 0;
	for (; store_next_row(source, slot, why); count++)
		add_slot(self, slot, &total);
	if (!count)
		return 0;
	/* From first to last, so that time with no batch at all counts as not covered. */
	total.sum.span_us = (double)(total.span.end_us - total.span.start_us);
	report_add_totals(self, &total.sum, total.span);
	report_add_device(self, column_text(device, 1), column_text(device, 1),
			  column_text(device, 2), column_text(device, 3), &total.sum);
	return count;
}

static bool report_advance_cluster(ledger_report *self, store *source, bool *done, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) device = store_prepare(
		source, &why,
		"SELECT id, node, uid, detail FROM energy_devices WHERE id > ? ORDER BY id", "i",
		self->last_device);
	size_t slots = 0;
	while (!why && slots < SLOTS_IN_A_PIECE && store_next_row(source, device, &why)) {
		self->last_device = sqlite3_column_int64(device, 0);
		slots += 1 + add_device(self, source, device, &why);
	}
	*done = slots < SLOTS_IN_A_PIECE;
	return no_failure(why, error);
}

/* A report from the jobs' tables. A window takes its part of a job from the job's curve, and the
 * job's shares divide that in the proportions of the whole run. */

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
	if (record && !record->n_allocs)
		return;
	self->started++;
	for (size_t i = 0; record && i < record->n_allocs; i++)
		g_hash_table_add(self->nodes, g_strdup(record->allocs[i]->node));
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

static bool report_advance_jobs(ledger_report *self, store *source, bool *done, GError **error)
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

bool ledger_report_advance(ledger_report *report, store *source, bool *done, GError **error)
{
	return report->query->n_jobs ? report_advance_jobs(report, source, done, error)
				     : report_advance_cluster(report, source, done, error);
}
