#include "cmd/slipway/report/report_data.h"

#include "cmd/common/listing/query.h"
#include "cmd/common/listing/target.h"
#include "cmd/slipway/energy/ask.h"
#include "format/common.h"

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
	for (size_t i = 0; i < job->n_shares; i++) {
		for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
			timeline_rows_add_share(made->timeline_rows[kind], job->shares[i]);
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
