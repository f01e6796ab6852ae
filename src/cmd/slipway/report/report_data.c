/* What the page shows: series over time, runs, the rows of a timeline, the tally of waits, and
 * reading the jobs into all of those. */
#include "cmd/slipway/report/report_data.h"

#include <math.h>

#include "base/bitset.h"
#include "base/hostlist.h"
#include "base/task_set.h"
#include "cmd/common/output.h"
#include "cmd/slipway/energy/ask.h"
#include "core/states.h"
#include "format/common.h"
#include "wire/energy_sum.h"

/* What two spans have in common; if nothing, it ends before it starts. */
static span span_common(span a, span b)
{
	return (span){ MAX(a.start_us, b.start_us), MIN(a.end_us, b.end_us) };
}

double span_seconds(span self)
{
	return (double)MAX(self.end_us - self.start_us, 0) / SECOND_US;
}

double span_place(span window, int64_t when_us)
{
	double place = span_seconds((span){ window.start_us, when_us }) / span_seconds(window);
	return MIN(place, 1);
}

span span_column(span window, size_t index)
{
	double width_us = (double)(window.end_us - window.start_us) / COLUMNS;
	return (span){ window.start_us + (int64_t)(width_us * (double)index),
		       window.start_us + (int64_t)(width_us * (double)(index + 1)) };
}

static size_t span_column_at(span window, int64_t when_us)
{
	size_t index = (size_t)(span_place(window, when_us) * COLUMNS);
	return MIN(index, COLUMNS - 1);
}

void series_add(series *self, span window, span held, double amount)
{
	double from = span_place(window, held.start_us) * COLUMNS;
	double to = span_place(window, held.end_us) * COLUMNS;
	for (size_t i = (size_t)from; from < to && (double)i < to; i++)
		self->at[i] += amount * (MIN(to, (double)i + 1) - MAX(from, (double)i));
}

double series_mean(const series *self)
{
	double sum = 0;
	for (size_t i = 0; i < COLUMNS; i++)
		sum += self->at[i];
	return sum / COLUMNS;
}

double series_peak(const series *self)
{
	double peak = 0;
	for (size_t i = 0; i < COLUMNS; i++)
		peak = MAX(peak, self->at[i]);
	return peak;
}

#define KEEP(member, text) g_strlcpy(member, (text) ? (text) : "", sizeof(member))

static uint32_t count_jobs(const JobRecord *job)
{
	g_auto(task_set) tasks = { 0 };
	if (job->array && job->array->tasks)
		task_set_parse(&tasks, job->array->tasks, NULL);
	return MAX(tasks.count, 1);
}

/* A job may have gone on since `now_us`, because records are read after the page's time is set. */
static span span_until(int64_t start_us, int64_t end_us, int64_t now_us)
{
	return start_us ? (span){ start_us, MAX(end_us ? end_us : now_us, start_us) } : (span){ 0 };
}

static void take_job(run *self, const JobRecord *job, int64_t now_us)
{
	KEEP(self->name, job->spec->name);
	KEEP(self->nodelist, job->nodelist);
	KEEP(self->partition, job->partition);
	KEEP(self->explanation, job->explanation);
	self->state = job_settled_state(job);
	self->reason = job->reason;
	self->wait_status = job->wait_status;
	self->jobs = count_jobs(job);
	self->submit_us = job->submit_us;
	self->time_limit_s = job->time_limit_s;
	/* One that is cancelled while it waits has a start, and no nodes. */
	if (job->n_allocs)
		self->ran = span_until(job->start_us, job->end_us, now_us);
	int64_t until_us = job->n_allocs ? job->start_us : job->end_us;
	if (job->eligible_us <= (until_us ? until_us : now_us))
		self->waited = span_until(job->eligible_us, until_us, now_us);
}

static void add_step(run *self, const StepRecord *step, int64_t now_us)
{
	KEEP(self->name, step->name);
	KEEP(self->nodelist, step->nodelist);
	self->wait_status = step->wait_status;
	self->ran = span_until(step->start_us, step->end_us, now_us);
	self->cpu_us = step->usage->user_us + step->usage->system_us;
	self->max_rss_kb = step->usage->max_rss_kb;
}

/* `step` may be NULL. `pool` is for scratch. */
static run run_from_record(const JobRecord *job, const StepRecord *step, int64_t now_us,
			   arena *pool)
{
	const cell_style style = output_style("", "", false);
	row at = { &style, pool, now_us, job, .step = step };
	row_totals held = row_allocated(&at);
	run made = { .uid = job->uid,
		     .attempt = job->attempt,
		     .state = row_state(&at),
		     .cpus = held.cpus,
		     .gpus = held.gpus };
	g_strlcpy(made.id, common_id(&at).text, sizeof(made.id));
	if (step)
		add_step(&made, step, now_us);
	else
		take_job(&made, job, now_us);
	const EnergyFigure *figure = step ? step->energy : job->energy;
	made.energy.weight = span_seconds(made.ran) * (double)held.nodes;
	if (figure) {
		made.energy.energy_uj = (double)figure->energy_uj;
		made.energy.method = (int)figure->method;
		made.energy.weight = MAX(made.energy.weight, 1e-6);
		made.energy.covered = made.energy.weight * figure->coverage;
	}
	return made;
}

outcome run_outcome(const run *self)
{
	switch (self->state) {
	case JOB_COMPLETED:
		return OUTCOME_COMPLETED;
	case JOB_PENDING:
		return OUTCOME_PENDING;
	case JOB_CANCELLED:
		return OUTCOME_CANCELLED;
	case JOB_REQUEUED:
		return OUTCOME_REQUEUED;
	default:
		return job_state_is_final(self->state) ? OUTCOME_FAILED : OUTCOME_RUNNING;
	}
}

const char *outcome_word(outcome which)
{
	static const char *const words[OUTCOME_COUNT] = { "completed", "running", "pending",
							  "cancelled", "failed",  "requeued" };
	return words[which];
}

metered metered_of_line(const EnergyLine *line)
{
	return (metered){ (double)line_metered_uj(line), line->has_method ? (int)line->method : 0,
			  1, line->coverage };
}

void metered_add(metered *sum, const metered *more)
{
	sum->energy_uj += more->energy_uj;
	sum->method = MAX(sum->method, more->method);
	sum->weight += more->weight;
	sum->covered += more->covered;
}

static void row_free(void *item)
{
	g_free(((timeline_row *)item)->node);
	g_free(item);
}

static timeline_rows *timeline_rows_new(resource kind)
{
	return NEW(timeline_rows, .kind = kind, .all = g_ptr_array_new_with_free_func(row_free),
		   .by_node = g_hash_table_new(g_str_hash, g_str_equal),
		   .boxes = g_array_new(FALSE, FALSE, sizeof(timeline_box)));
}

static void timeline_rows_drop_boxes(timeline_rows *self)
{
	g_clear_pointer(&self->boxes, g_array_unref);
}

static void timeline_rows_free(timeline_rows *self)
{
	if (!self)
		return;
	timeline_rows_drop_boxes(self);
	g_hash_table_unref(self->by_node);
	g_ptr_array_unref(self->all);
	g_free(self);
}

/* First every node is named, any number of times; then the rows are closed; then jobs are added. */
static void timeline_rows_add_node(timeline_rows *self, const char *node, uint32_t size)
{
	if (!size)
		return;
	timeline_row *found = g_hash_table_lookup(self->by_node, node);
	if (!found) {
		found = g_memdup2(&(timeline_row){ g_strdup(node) }, sizeof(timeline_row));
		g_ptr_array_add(self->all, found);
		g_hash_table_insert(self->by_node, found->node, found);
	}
	found->size = MAX(found->size, size);
}

static bitset held_of(const timeline_rows *self, const NodeAlloc *alloc)
{
	bitset held = { 0 };
	if (self->kind == RESOURCE_CPUS)
		bitset_parse(&held, alloc->cpus, NODE_MAX_CPUS);
	else
		bitset_add_all(&held, message_bitset(alloc, gpus));
	return held;
}

/* For a node that the cluster may no longer have. */
static void timeline_rows_add_alloc(timeline_rows *self, const NodeAlloc *alloc)
{
	g_auto(bitset) held = held_of(self, alloc);
	int last = -1;
	for (int next = bitset_next(&held, 0); next >= 0; next = bitset_next(&held, next + 1))
		last = next;
	timeline_rows_add_node(self, alloc->node, (uint32_t)(last + 1));
}

static int by_node(const void *a, const void *b)
{
	return hostlist_compare((*(timeline_row *const *)a)->node,
				(*(timeline_row *const *)b)->node);
}

static void timeline_rows_close(timeline_rows *self)
{
	g_ptr_array_sort(self->all, by_node);
	for (guint i = 0; i < self->all->len; i++) {
		timeline_row *each = self->all->pdata[i];
		each->index = i;
		self->size += each->size;
	}
	self->rows_in_band = MAX((self->all->len + TIMELINE_MAX_BANDS - 1) / TIMELINE_MAX_BANDS, 1);
	self->band_count = (self->all->len + self->rows_in_band - 1) / self->rows_in_band;
}

static void add_box(timeline_rows *self, uint32_t run_index, const timeline_row *in,
		    uint32_t number)
{
	timeline_box added = { run_index, in->index + (double)number / in->size,
			       in->index + (double)(number + 1) / in->size };
	GArray *boxes = self->boxes;
	timeline_box *last =
		boxes->len ? &g_array_index(boxes, timeline_box, boxes->len - 1) : NULL;
	if (last && last->run == run_index && last->bottom == added.top)
		last->bottom = added.bottom;
	else if (boxes->len < TIMELINE_MAX_BOXES)
		g_array_append_val(boxes, added);
	else
		timeline_rows_drop_boxes(self);
}

static void timeline_rows_add_job(timeline_rows *self, const JobRecord *job, uint32_t run_index,
				  span window, span ran)
{
	double in_band[TIMELINE_MAX_BANDS] = { 0 };
	for (size_t i = 0; i < job->n_allocs; i++) {
		const timeline_row *in = g_hash_table_lookup(self->by_node, job->allocs[i]->node);
		if (!in)
			continue;
		g_auto(bitset) held = held_of(self, job->allocs[i]);
		in_band[in->index / self->rows_in_band] += bitset_count(&held);
		for (int next = bitset_next(&held, 0);
		     self->boxes && next >= 0 && (uint32_t)next < in->size;
		     next = bitset_next(&held, next + 1))
			add_box(self, run_index, in, (uint32_t)next);
	}
	for (uint32_t band = 0; band < self->band_count; band++) {
		if (in_band[band] > 0)
			series_add(&self->held[band], window, ran, in_band[band]);
	}
}

uint64_t timeline_rows_band_size(const timeline_rows *self, uint32_t band)
{
	uint64_t size = 0;
	uint32_t end = MIN((band + 1) * self->rows_in_band, self->all->len);
	for (uint32_t i = band * self->rows_in_band; i < end; i++)
		size += ((const timeline_row *)self->all->pdata[i])->size;
	return size;
}

#define SHORTEST_S 1e-4

static const struct {
	double below_s;
	const char *name;
} classes[WAIT_CLASSES] = {
	{ 1, "under 1 s" },     { 10, "1 to 10 s" },        { 60, "10 to 60 s" },
	{ 600, "1 to 10 min" }, { 3600, "10 to 60 min" },   { 21600, "1 to 6 h" },
	{ 86400, "6 to 24 h" }, { INFINITY, "over a day" },
};

void waits_add(waits *self, double seconds)
{
	unsigned index = 0;
	while (seconds >= classes[index].below_s)
		index++;
	self->in_class[index]++;
	size_t bin = (size_t)(log(MAX(seconds / SHORTEST_S, 1)) / log(1.01));
	bin = MIN(bin, WAIT_BINS - 1);
	self->bins[bin].count++;
	self->bins[bin].longest_s = MAX(self->bins[bin].longest_s, seconds);
	self->count++;
}

double waits_quantile(const waits *self, double part)
{
	uint64_t seen = 0;
	for (size_t i = 0; i < WAIT_BINS; i++) {
		seen += self->bins[i].count;
		if (seen && (double)seen >= part * (double)self->count)
			return self->bins[i].longest_s;
	}
	return 0;
}

const char *waits_class_name(unsigned index)
{
	return classes[index].name;
}

/* Reading the jobs. */

#define EMPTY_WINDOW_US (3600 * SECOND_US)
#define READING_SLACK_S 2 /* a window is rounded to seconds, and a new meter takes a moment */

typedef struct {
	report_data *made;
	client *link;
	const id_list *ids;
	span asked;
	span extent; /* of the jobs so far */

	uint32_t last_id;
	uint32_t group_id; /* of the records that `group` adds up */
	run group;
} data_reader;

static void shortlist_offer(shortlist *self, const run *candidate, double rank)
{
	self->offered++;
	size_t place = self->length;
	while (place && self->rank[place - 1] < rank)
		place--;
	if (self->length == SHORTLIST_LENGTH)
		metered_add(&self->rest, place == self->length
						 ? &candidate->energy
						 : &self->at[self->length - 1].energy);
	if (place == SHORTLIST_LENGTH)
		return;
	self->length = MIN(self->length + 1, SHORTLIST_LENGTH);
	size_t moved = self->length - place - 1;
	memmove(self->at + place + 1, self->at + place, moved * sizeof(run));
	memmove(self->rank + place + 1, self->rank + place, moved * sizeof(double));
	self->at[place] = *candidate;
	self->rank[place] = rank;
}

static bool is_wanted(const data_reader *self, const JobRecord *job)
{
	return id_list_has(self->ids, job, NULL) &&
	       (!job->end_us || job->end_us >= self->asked.start_us);
}

static void measure_job(JobRecord *job, arena *page, void *context)
{
	data_reader *self = context;
	report_data *made = self->made;
	if (!is_wanted(self, job))
		return;
	self->extent.start_us = MIN(self->extent.start_us, job->submit_us);
	self->extent.end_us = MAX(self->extent.end_us, job->end_us ? job->end_us : made->now_us);
	for (size_t i = 0; i < job->n_allocs; i++) {
		for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
			timeline_rows_add_alloc(made->timeline_rows[kind], job->allocs[i]);
	}
}

static void count_job(data_reader *self, const JobRecord *job, const run *attempt)
{
	report_data *made = self->made;
	if (job->id == self->last_id) {
		made->jobs[run_outcome(&made->latest)] -= made->latest.jobs;
		made->jobs[OUTCOME_REQUEUED] += made->latest.jobs;
	}
	self->last_id = job->id;
	made->latest = *attempt;
	made->jobs[run_outcome(attempt)] += attempt->jobs;
	if (run_outcome(attempt) == OUTCOME_PENDING)
		shortlist_offer(&made->pending, attempt, -(double)job->submit_us);
	if (run_outcome(attempt) != OUTCOME_FAILED)
		return;
	shortlist_offer(&made->failed, attempt, (double)job->end_us);
	if (job->end_us <= made->window.end_us)
		made->failures[span_column_at(made->window, job->end_us)] += attempt->jobs;
}

static void place_run(report_data *made, const JobRecord *job, const run *attempt)
{
	if (attempt->waited.start_us && attempt->ran.start_us >= made->window.start_us)
		waits_add(&made->waits, span_seconds(attempt->waited));
	series_add(&made->held[RESOURCE_CPUS], made->window, attempt->ran, (double)attempt->cpus);
	series_add(&made->held[RESOURCE_GPUS], made->window, attempt->ran, (double)attempt->gpus);
	if (made->run_count < REPORT_MAX_RUNS)
		g_array_append_vals(made->runs, attempt, 1);
	else
		g_clear_pointer(&made->runs, g_array_unref);
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
		if (!made->runs)
			timeline_rows_drop_boxes(made->timeline_rows[kind]);
		timeline_rows_add_job(made->timeline_rows[kind], job, (uint32_t)made->run_count,
				      made->window, attempt->ran);
	}
	made->run_count++;
}

static void close_group(data_reader *self)
{
	if (self->group_id)
		shortlist_offer(&self->made->costly, &self->group, self->group.energy.energy_uj);
}

/* A job's attempts come one after another, and so do an array's tasks. */
static void add_energy(data_reader *self, const JobRecord *job, const run *attempt)
{
	report_data *made = self->made;
	bool by_array = job->array && !made->subject;
	uint32_t id = by_array ? job->array->job : job->id;
	if (id == self->group_id) {
		metered_add(&self->group.energy, &attempt->energy);
	} else {
		close_group(self);
		self->group_id = id;
		self->group = *attempt;
		if (by_array)
			g_snprintf(self->group.id, sizeof(self->group.id), "%u_*", id);
	}
	made->unmetered += !attempt->energy.method;
	made->cuts_jobs |= attempt->ran.start_us < made->window.start_us ||
			   attempt->ran.end_us > made->window.end_us;
}

static void add_steps(report_data *made, JobRecord *job, arena *page)
{
	job_sort_steps(job);
	for (size_t i = 0; i < job->n_steps; i++) {
		run step = run_from_record(job, job->steps[i], made->now_us, page);
		span shown = span_common(step.ran, made->window);
		if (shown.start_us <= shown.end_us && made->step_count++ < REPORT_MAX_STEPS)
			g_array_append_val(made->steps, step);
	}
}

static void add_job(JobRecord *job, arena *page, void *context)
{
	data_reader *self = context;
	report_data *made = self->made;
	if (!is_wanted(self, job))
		return;
	id_list_trim(self->ids, job, page);
	run attempt = run_from_record(job, NULL, made->now_us, page);
	count_job(self, job, &attempt);
	series_add(&made->waiting, made->window, attempt.waited, attempt.jobs);
	if (!attempt.ran.start_us || attempt.ran.start_us > made->window.end_us)
		return;
	place_run(made, job, &attempt);
	add_energy(self, job, &attempt);
	add_steps(made, job, page);
}

static bool read_jobs(data_reader *self, void (*visit)(JobRecord *job, arena *page, void *context),
		      arena *pool, GError **error)
{
	JobQuery query = JOB_QUERY__INIT;
	if (self->made->subject)
		id_list_narrow(self->ids, &query, pool);
	query.ended_after_us = self->asked.start_us;
	message_set(&query, submitted_before_us, MIN(self->asked.end_us, self->made->now_us));
	query.all_attempts = true;
	query.with_steps = self->made->subject && visit == add_job;
	return query_each_job(self->link, &query, visit, self, error);
}

/* An end that was left open fits the jobs, to the second. A job's page never outgrows the job. */
static span choose_window(const data_reader *self)
{
	int64_t now_us = self->made->now_us;
	span window = { self->asked.start_us, MIN(self->asked.end_us, now_us) };
	span fitted = { self->extent.start_us / SECOND_US * SECOND_US,
			(self->extent.end_us / SECOND_US + 1) * SECOND_US };
	if (!self->extent.end_us)
		fitted = (span){ MAX(window.end_us - EMPTY_WINDOW_US, 0), window.end_us };
	bool fits = self->made->subject && self->extent.end_us;
	if (fits || !window.start_us)
		window.start_us = MAX(window.start_us, fitted.start_us);
	if (fits || (!self->asked.start_us && self->asked.end_us == TIME_NEVER))
		window.end_us = MIN(window.end_us, fitted.end_us);
	window.end_us = MAX(window.end_us, window.start_us + 1);
	return window;
}

static void close_rows(report_data *made)
{
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
		timeline_rows *each = made->timeline_rows[kind];
		FOR_REPEATED (const NodeRecord *, node, made->cluster, nodes) {
			if (!made->subject || g_hash_table_contains(each->by_node, node->name))
				timeline_rows_add_node(each, node->name,
						       kind == RESOURCE_CPUS ? node->cpus
									     : node->gpus);
		}
		timeline_rows_close(each);
	}
}

/* The ledger's coverage is of the time from its first reading to its last. The page's is of the
 * window, or a meter that came late would seem to have read it all. */
static void count_unread_time(EnergyReport *report, span window)
{
	double read_s = span_seconds((span){ report->start_us, report->end_us });
	if (read_s + READING_SLACK_S < span_seconds(window))
		report->totals->coverage *= read_s / span_seconds(window);
}

static bool read_energy(data_reader *self, arena *pool, GError **error)
{
	report_data *made = self->made;
	EnergyGroup groups[] = { made->subject ? ENERGY_GROUP__ENERGY_BY_DEVICE
					       : ENERGY_GROUP__ENERGY_BY_USER };
	EnergyJobChoice *choice = NULL;
	EnergyQuery query = { MESSAGE_OF(energy_query), .groups = groups,
			      .n_groups = G_N_ELEMENTS(groups), PRESENT(with_power, true) };
	if (made->subject) {
		choice = ask_job_choice(&g_array_index(self->ids->targets, Target, 0), pool);
		query.jobs = &choice;
		query.n_jobs = 1;
	}
	/* A job is metered until its release, which comes after its end. */
	span window = made->subject ? self->asked : made->window;
	query.start_us = window.start_us;
	query.end_us = window.end_us;
	Message *answer = client_expect(self->link, MESSAGE(ENERGY_QUERY, energy_query, &query),
					MESSAGE__BODY_ENERGY_REPORT, pool, error);
	if (!answer)
		return false;
	made->energy = answer->energy_report;
	if (!made->subject)
		count_unread_time(answer->energy_report, window);
	return true;
}

report_data *report_data_read(client *link, const id_list *ids, span asked, arena *pool,
			      GError **error)
{
	g_autoptr(report_data) made = g_new0(report_data, 1);
	made->now_us = clock_now_us();
	made->runs = g_array_new(FALSE, FALSE, sizeof(run));
	made->steps = g_array_new(FALSE, FALSE, sizeof(run));
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
		made->timeline_rows[kind] = timeline_rows_new(kind);
	if (ids->targets)
		made->subject =
			arena_adopt(pool, target_format(&g_array_index(ids->targets, Target, 0)));
	data_reader self = { made, link, ids, asked, .extent = { TIME_NEVER, 0 } };
	made->cluster = query_cluster(link, pool, error);
	if (!made->cluster || !read_jobs(&self, measure_job, pool, error))
		return NULL;
	made->window = choose_window(&self);
	close_rows(made);
	/* The energy comes first, because asking for it brings the jobs' figures up to date. */
	if (!read_energy(&self, pool, error) || !read_jobs(&self, add_job, pool, error))
		return NULL;
	close_group(&self);
	if (!made->subject || report_data_job_count(made))
		return g_steal_pointer(&made);
	fail(error, ERROR_INVALID, "job %s was not in the queue at that time; leave out -S and -E",
	     made->subject);
	return NULL;
}

void report_data_free(report_data *self)
{
	if (!self)
		return;
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
		timeline_rows_free(self->timeline_rows[kind]);
	g_clear_pointer(&self->runs, g_array_unref);
	g_array_unref(self->steps);
	g_free(self);
}

uint64_t report_data_job_count(const report_data *self)
{
	uint64_t count = 0;
	for (outcome which = 0; which < OUTCOME_REQUEUED; which++)
		count += self->jobs[which];
	return count;
}
