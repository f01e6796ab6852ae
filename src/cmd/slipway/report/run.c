#include "cmd/slipway/report/run.h"

#include "base/task_set.h"
#include "cmd/common/output.h"
#include "core/states.h"
#include "format/common.h"
#include "wire/energy_sum.h"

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

static void add_job(run *self, const JobRecord *job, int64_t now_us)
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
	if (job->n_shares)
		self->ran = span_until(job->start_us, job->end_us, now_us);
	int64_t until_us = job->n_shares ? job->start_us : job->end_us;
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

run run_from_record(const JobRecord *job, const StepRecord *step, int64_t now_us, arena *pool)
{
	const cell_style style = output_style("", "", false);
	row at = { &style, pool, now_us, job, .step = step };
	resources held = row_allocated(&at);
	run made = { .uid = job->uid,
		     .attempt = job->attempt,
		     .state = row_state(&at),
		     .cpus = held.cpus,
		     .gpus = held.gpus };
	g_strlcpy(made.id, common_id(&at).text, sizeof(made.id));
	if (step)
		add_step(&made, step, now_us);
	else
		add_job(&made, job, now_us);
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
