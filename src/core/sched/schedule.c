/* Runs the scheduler on the real cluster, and starts the jobs that it picks.
 *
 * A pass reads only the front of the queue. If it leaves CPUs idle and classes unread, a sweep
 * reads those: a series of passes, with a pause before each, that see the front and the next
 * stretch behind it. So they keep the same promises to the heads, and each is as bounded. Events do
 * not restart a sweep, or it might never reach the end; they ask for one more after it. The last
 * sweep thus sees every class with nothing changing, and after it no timer is left. */
#include "core/sched/backfill.h"
#include "core/select/placement.h"

#define SWEEP_PAUSE_US 25000

static void give_allocs(core *self, job *target, const GArray *node_requests)
{
	target->node_count = target->unready = target->unreleased = node_requests->len;
	target->allocs = g_new(job_alloc, node_requests->len);
	for (guint i = 0; i < node_requests->len; i++) {
		const node_request *granted = &g_array_index(node_requests, node_request, i);
		node *where = node_ref(self->nodes->pdata[granted->node]);
		target->allocs[i] =
			(job_alloc){ target, where, placement_hold(target, where, granted),
				     granted->tasks };
		node_take(self, &target->allocs[i]);
	}
}

typedef struct {
	core *core;
	bool skipped; /* a job that was picked could not start, so its place is still free */
} starter;

static void start(void *context, const decision *made)
{
	starter *state = context;
	core *self = state->core;
	/* Another job of its name may have started in this very pass. */
	if (made->leader->singleton && !singleton_may_start(self, made->leader)) {
		job_review_queue(self, made->leader);
		state->skipped = true;
		return;
	}
	job *leader = job_take_task(self, made->leader);
	if (!leader)
		return;
	queue_leave(self, leader);
	FOR_COMPONENTS (each, leader) {
		candidate tried = each == leader ? *made->as : candidate_of(each, 0);
		each->run = (job_run){ g_intern_string(tried.partition->name),
				       each == leader ? made->limit_s : job_full_limit_s(&tried) };
		give_allocs(self, each, made->placement->pdata[each->het_offset]);
	}
	job_begin(self, leader);
	policy_catch_up(self);
	scheduler_statistics *stats = &self->policy->stats;
	stats->started += MAX(leader->het_size, 1);
	stats->backfilled += made->jumps_queue;
	stats->backfilled_parts += made->jumps_queue ? leader->het_size : 0;
}

static const queue_entry *first_of(void *context, job_class *jobs)
{
	return jobs->first;
}

/* Returns whether another pass could start more. */
static bool run_pass(core *self, bool sweeps)
{
	policy *state = self->policy;
	uint64_t entries = state->queue.entries;
	starter starts = { self };
	timeline_set_time(&state->timeline, self->now_us);
	backfill run = { self,
			 &state->timeline,
			 first_of,
			 start,
			 &starts,
			 state->heads,
			 sweeps ? self->sweep.number : 0 };
	backfill_run(&run);
	if (sweeps)
		self->sweep.is_under_way = run.was_cut_short;
	else
		self->sweep.is_wanted = run.was_cut_short;
	state->stats.last_examined += run.examined;
	return run.started &&
	       (sweeps || run.was_cut_short || starts.skipped || state->queue.entries != entries);
}

static void run_passes(core *self, bool sweeps)
{
	policy *state = self->policy;
	scheduler_statistics *stats = &state->stats;
	policy_catch_up(self);
	if (self->paused || !state->queue.length) {
		queue_refresh(self, &state->queue);
		self->must_schedule = self->sweep.is_wanted = self->sweep.is_under_way = false;
		return;
	}
	int64_t (*stopwatch_us)(void) = state->settings.stopwatch_us;
	int64_t began_us = stopwatch_us ? stopwatch_us() : 0;
	policy_note_unusable(self);
	policy_count_cpus(self);
	fair_share_refresh(self);
	stats->last_examined = 0;
	while (run_pass(self, sweeps))
		sweeps = false;
	self->must_schedule = false;
	stats->passes++;
	stats->examined += stats->last_examined;
	stats->last_pass_us = stopwatch_us ? stopwatch_us() - began_us : 0;
	stats->longest_pass_us = MAX(stats->longest_pass_us, stats->last_pass_us);
	stats->all_passes_us += stats->last_pass_us;
}

static void plan_sweep(core *self)
{
	if (!self->sweep.is_wanted && !self->sweep.is_under_way)
		core_timer_set(self, &self->sweep.timer, TIME_NEVER);
	else if (!self->sweep.timer.place)
		core_timer_set(self, &self->sweep.timer, self->now_us + SWEEP_PAUSE_US);
}

void schedule_run(core *self)
{
	run_passes(self, false);
	plan_sweep(self);
}

void schedule_sweep(core *self)
{
	if (!self->sweep.is_under_way) {
		self->sweep.number++;
		self->sweep.is_wanted = false;
	}
	run_passes(self, true);
	plan_sweep(self);
}
