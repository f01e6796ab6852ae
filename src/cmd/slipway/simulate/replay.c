#include "cmd/slipway/simulate/replay.h"

#include "base/clock.h"

/* To the core, a time of 0 is "not yet". */
#define EPOCH_S 1
/* A run shorter than this counts as this long in a slowdown. */
#define SLOWDOWN_BOUND_S 10

typedef struct {
	int64_t end_s;
	job *job;
} ending;

typedef struct {
	const trace *trace;
	core *core;
	uint32_t grain; /* processors to a CPU */
	GSequence *endings;
	int64_t now_s;
	double work;
	replay_figures *figures; /* sums, until the end */
} replayer;

/* Where all sizes are multiples of a number, smaller ones give the same schedule sooner. */
static uint32_t common_grain(const trace *source)
{
	uint32_t grain = source->processors;
	for (guint i = 0; i < source->jobs->len; i++) {
		for (uint32_t size = g_array_index(source->jobs, trace_job, i).processors; size;) {
			uint32_t rest = grain % size;
			grain = size;
			size = rest;
		}
	}
	return grain;
}

static core *one_node_core(uint32_t cpus, const policy_settings *settings)
{
	core *made = core_new(&(core_settings){ .next_job_id = 1,
						.max_jobs = UINT32_MAX,
						.ready_timeout_us = SECOND_US,
						.node_timeout_us = SECOND_US },
			      EPOCH_S * SECOND_US);
	node_size size = { .cpus = cpus, .sockets = 1, .threads_per_core = 1 };
	node *machine = core_put_node(made, &(node_terms){ "machine", &size });
	partition only = { "main", { &(uint64_t){ 1 }, 1 }, .up = true, .max_time_s = -1 };
	core_put_partition(made, &only, true);
	core_node_registered(made, machine, &(node_report){ .size = size, .epoch = "replay" });
	scheduler_configure(made, settings);
	return made;
}

static int by_end(const void *a, const void *b, void *unused)
{
	int64_t left = ((const ending *)a)->end_s;
	int64_t right = ((const ending *)b)->end_s;
	return (left > right) - (left < right);
}

static void note_start(replayer *self, job *started)
{
	const trace_job *source = &g_array_index(self->trace->jobs, trace_job, started->id - 1);
	replay_figures *sums = self->figures;
	int64_t wait_s = self->now_s - source->submit_s;
	double slowdown =
		(double)(wait_s + source->run_s) / (double)MAX(source->run_s, SLOWDOWN_BOUND_S);
	sums->jobs++;
	sums->mean_wait_s += (double)wait_s;
	sums->mean_bounded_slowdown += MAX(slowdown, 1);
	sums->max_wait_s = MAX(sums->max_wait_s, wait_s);
	self->work += (double)source->run_s * source->processors;
	ending *end = g_new(ending, 1);
	*end = (ending){ self->now_s + source->run_s, started };
	g_sequence_insert_sorted(self->endings, end, by_end, NULL);
}

/* Plays an agent that answers at once. */
static void take_effects(replayer *self)
{
	for (effect next; core_next_effect(self->core, &next);) {
		if (next.kind == EFFECT_JOB_GRANTED)
			note_start(self, next.job);
		else if (next.kind == EFFECT_ALLOCATE)
			core_node_ready(self->core, next.node, next.key, NULL);
		else if (next.kind == EFFECT_RELEASE)
			core_node_released(self->core, next.node, next.key, NULL);
	}
}

static void finish_turn(replayer *self)
{
	take_effects(self);
	core_advance(self->core);
	take_effects(self);
	while (core_next_changed_job(self->core) || core_next_changed_node(self->core))
		continue;
	core_settle(self->core);
}

static const ending *first_ending(const replayer *self)
{
	GSequenceIter *first = g_sequence_get_begin_iter(self->endings);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static bool submit(replayer *self, const trace_job *next, GError **error)
{
	Shape needs = SHAPE__INIT;
	needs.cpus_per_task = next->processors / self->grain;
	JobSpec spec = JOB_SPEC__INIT;
	spec.name = spec.user_name = "nobody";
	spec.shape = &needs;
	spec.time_limit_s = next->limit_s;
	return core_submit(self->core,
			   &(submission){ .owner = OWNER_NOBODY,
					  .components = &(JobSpec *){ &spec },
					  .component_count = 1 },
			   error);
}

/* Within one second, jobs end before others arrive. */
static bool play(replayer *self, GError **error)
{
	const trace_job *next = (const trace_job *)self->trace->jobs->data;
	const trace_job *end = next + self->trace->jobs->len;
	for (const ending *due = NULL; (due = first_ending(self)) || next < end;) {
		self->now_s =
			MIN(due ? due->end_s : INT64_MAX, next < end ? next->submit_s : INT64_MAX);
		if (self->now_s > INT64_MAX / SECOND_US / 2)
			return fail(error, ERROR_INVALID, "the trace would take too many years");
		core_set_time(self->core, (EPOCH_S + self->now_s) * SECOND_US);
		for (; due && due->end_s == self->now_s; due = first_ending(self)) {
			core_finish(self->core, due->job, 0, false);
			g_sequence_remove(g_sequence_get_begin_iter(self->endings));
		}
		take_effects(self);
		for (; next < end && next->submit_s == self->now_s; next++) {
			if (!submit(self, next, error))
				return false;
		}
		finish_turn(self);
	}
	return true;
}

bool replay(const trace *jobs, const policy_settings *settings, replay_figures *figures,
	    GError **error)
{
	uint32_t grain = common_grain(jobs);
	g_autoptr(core) state = one_node_core(jobs->processors / grain, settings);
	g_autoptr(GSequence) endings = g_sequence_new(g_free);
	*figures = (replay_figures){ 0 };
	replayer self = { jobs, state, grain, endings, .figures = figures };
	if (!play(&self, error))
		return false;
	int64_t span_s = self.now_s - g_array_index(jobs->jobs, trace_job, 0).submit_s;
	figures->mean_wait_s /= (double)figures->jobs;
	figures->mean_bounded_slowdown /= (double)figures->jobs;
	figures->utilisation = self.work / jobs->processors / (double)span_s;
	figures->backfilled = scheduler_stats(state)->backfilled;
	return true;
}
