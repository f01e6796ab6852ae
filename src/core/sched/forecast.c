/* Plays the scheduler forward, as if every job used its whole time limit and priorities stayed as
 * they are. That gives the plan, and the answer to --test-only.
 *
 * It plays on copies of the cluster state and the timeline. The queue and the tallies of limits are
 * too large to copy, so it reads the real ones, and keeps its own changes to them apart. */
#include "base/hostlist.h"
#include "core/job/time_limit.h"
#include "core/sched/backfill.h"
#include "core/select/placement.h"

/* For --test-only, as in Slurm, a job with no time limit is taken to run for a year. */
#define UNLIMITED_US (INT64_C(365) * 24 * 3600 * SECOND_US)
/* What a forecast may cost, counted in nodes looked at, and what else counts as how many. */
#define MOST_EFFORT 10000000U
#define TRY_EFFORT 100U
#define CLASS_EFFORT 20U
#define MOST_STARTS 5000U
#define MOST_TIMERS 5000U
/* A plan serves for this long if nothing changes; and in any case for several times as long as it
 * took to make, so that asking again and again cannot stall the controller. */
#define PLAN_LIFE_US (10 * SECOND_US)
#define EFFORT_PER_US_OF_LIFE 20U

typedef struct plan {
	GHashTable *starts; /* from a job's id to an expected_start */
	int64_t made_us;
	uint64_t changes, effort;
} plan;

typedef struct {
	backfill run;
	cluster_state available;
	timeline timeline;
	tally_changes tallies;
	job_queue arrivals;   /* those of beginning_later whose time has come */
	GPtrArray *running;   /* a running_job for each that it has started */
	GHashTable *played;   /* from a leader to how many of its tasks have started */
	GHashTable *unplayed; /* from a class to its first entry's place, once that has moved */
	uint64_t effort;
	GPtrArray *beginning_later; /* leaders that await their begin time, the first first */
	guint arrived;

	plan *plan;
	job *probe;
	GArray *probe_parts;
} future;

static uint32_t tasks_played(const future *self, const job *leader)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(self->played, leader));
}

static const queue_entry *first_unplayed(void *context, job_class *jobs)
{
	future *self = context;
	self->effort += CLASS_EFFORT;
	GSequenceIter *place = g_hash_table_lookup(self->unplayed, jobs);
	place = place ? place : jobs->first->place;
	while (!g_sequence_iter_is_end(place)) {
		const queue_entry *each = g_sequence_get(place);
		if (tasks_played(self, each->leader) < job_task_count(each->leader))
			return each;
		g_hash_table_insert(self->unplayed, jobs, place = g_sequence_iter_next(place));
	}
	return NULL;
}

static char *fold_names(const core *state, const GArray *node_requests)
{
	g_autofree const char **names = g_new(const char *, node_requests->len);
	FOR_NODE_REQUESTS (each, node_requests)
		names[each_at] = ((const node *)state->nodes->pdata[each->node])->name;
	return hostlist_fold(names, node_requests->len);
}

static void clear_part(void *part)
{
	g_free(((forecast_part *)part)->nodelist);
}

static void note_start(future *self, const candidate *started, const running_job *added)
{
	char *nodelist = fold_names(self->run.core, added->span->nodes);
	if (self->plan) {
		g_hash_table_insert(self->plan->starts, GUINT_TO_POINTER(started->job->id),
				    NEW(expected_start, self->timeline.now_us, nodelist));
		return;
	}
	if (!self->probe_parts)
		self->probe_parts = array_with_clear(sizeof(forecast_part), clear_part);
	forecast_part part = { started->partition, nodelist, (uint32_t)added->used.of[TRES_CPU] };
	g_array_append_val(self->probe_parts, part);
}

static void play_start(void *context, const decision *made)
{
	future *self = context;
	uint32_t played = tasks_played(self, made->leader) + 1;
	g_hash_table_insert(self->played, made->leader, GUINT_TO_POINTER(played));
	FOR_CANDIDATES (each, made->as) {
		GArray *nodes = made->placement->pdata[each.job->het_offset];
		int64_t limit_s = each.job->het_offset ? job_full_limit_s(&each) : made->limit_s;
		running_job *added = g_new(running_job, 1);
		timeline_span span = { SPAN_BEGUN,
				       time_limit_end_us(self->timeline.now_us, limit_s), nodes,
				       job_licenses(each.job), added };
		*added = (running_job){ each.job, timeline_add(&self->timeline, span),
					each.job->resolved.assoc_qos,
					placement_tres(self->run.core, nodes) };
		g_ptr_array_add(self->running, added);
		timeline_apply(&self->available, &span, -1);
		quota_add(&self->tallies, added->assoc_qos, &added->used, 1);
		if (played == 1 && (self->plan || made->leader == self->probe))
			note_start(self, &each, added);
	}
}

static int by_begin(const void *a, const void *b)
{
	return COMPARE((*(const job *const *)a)->begin_us, (*(const job *const *)b)->begin_us);
}

static void future_begin(future *self, core *state)
{
	policy_catch_up(state);
	policy_note_unusable(state);
	fair_share_refresh(state);
	self->available = cluster_state_copy(&state->available);
	self->timeline = timeline_new(&self->available);
	timeline_set_time(&self->timeline, state->now_us);
	/* --test-only has to name a time, and so looks beyond the end of a nest. */
	FOR_SPANS (each, &state->policy->timeline) {
		if (!self->probe || !each->cuts_jobs)
			timeline_add(&self->timeline, *each);
	}
	queue_init(&self->arrivals);
	self->run = (backfill){ state,
				&self->timeline,
				first_unplayed,
				play_start,
				self,
				.supposed = &self->tallies,
				.arrivals = &self->arrivals };
	self->running = g_ptr_array_new_with_free_func(running_job_free);
	self->played = g_hash_table_new(NULL, NULL);
	self->unplayed = g_hash_table_new(NULL, NULL);
	/* They are not in the queue, but each has a timer. */
	self->beginning_later = g_ptr_array_new();
	GSequenceIter *place = g_sequence_get_begin_iter(state->timers);
	for (guint i = 0; i < MOST_TIMERS && !g_sequence_iter_is_end(place); i++) {
		job *target = ((const core_timer *)g_sequence_get(place))->job;
		if (target && job_awaits_begin(target))
			g_ptr_array_add(self->beginning_later, target);
		place = g_sequence_iter_next(place);
	}
	if (self->probe)
		g_ptr_array_add(self->beginning_later, self->probe);
	g_ptr_array_sort(self->beginning_later, by_begin);
}

static void future_end(future *self)
{
	g_ptr_array_unref(self->beginning_later);
	g_hash_table_unref(self->unplayed);
	g_hash_table_unref(self->played);
	g_ptr_array_unref(self->running);
	queue_clear(&self->arrivals);
	tally_changes_clear(&self->tallies);
	timeline_clear(&self->timeline);
	cluster_state_clear(&self->available);
}

static int64_t next_arrival_us(const future *self)
{
	return self->arrived < self->beginning_later->len
		       ? ((const job *)self->beginning_later->pdata[self->arrived])->begin_us
		       : TIME_NEVER;
}

static void play_pass(future *self)
{
	backfill *run = &self->run;
	core *state = run->core;
	while (next_arrival_us(self) <= self->timeline.now_us) {
		job *leader = self->beginning_later->pdata[self->arrived++];
		queue_entry *first = queue_add(state, &self->arrivals, leader);
		for (const queue_entry *each = first; each; each = each->next)
			g_hash_table_remove(self->unplayed, each->job_class);
		if (leader == self->probe)
			leader->policy.queue_entry = first;
	}
	queue_refresh(state, &self->arrivals);
	run->tries = 0;
	backfill_run(run);
	uint64_t nodes = state->nodes->len;
	self->effort += (run->tries + 1) * (nodes + TRY_EFFORT);
}

/* Moves on to the next moment at which something changes. Fails if nothing will. */
static bool play_time(future *self)
{
	timeline *line = &self->timeline;
	timeline_span *first = timeline_span_at(g_sequence_get_begin_iter(line->spans));
	int64_t end_us = first ? first->end_us : TIME_NEVER;
	int64_t due_us =
		end_us == TIME_NEVER && first && self->probe ? line->now_us + UNLIMITED_US : end_us;
	int64_t next_us = MIN(next_arrival_us(self), due_us);
	if (next_us == TIME_NEVER)
		return false;
	while (next_us == due_us && first && first->end_us == end_us) {
		if (first->owner) {
			timeline_apply(&self->available, first, 1);
			quota_add(&self->tallies, first->owner->assoc_qos, &first->owner->used, -1);
		}
		timeline_remove(line, first);
		first = timeline_span_at(g_sequence_get_begin_iter(line->spans));
	}
	timeline_set_time(line, MAX(line->now_us, next_us));
	return true;
}

static bool is_spent(const future *self)
{
	return self->effort > MOST_EFFORT || self->run.started > MOST_STARTS;
}

static void free_start(void *data)
{
	g_free(((expected_start *)data)->nodelist);
	g_free(data);
}

void plan_free(plan *made)
{
	if (made)
		g_hash_table_unref(made->starts);
	g_free(made);
}

static plan *plan_new(core *state)
{
	plan *made = NEW(plan, g_hash_table_new_full(NULL, NULL, NULL, free_start), state->now_us);
	future self = { .plan = made };
	future_begin(&self, state);
	guint wanted = state->policy->queue.length + self.beginning_later->len;
	do
		play_pass(&self);
	while (g_hash_table_size(self.played) < wanted && !is_spent(&self) && play_time(&self));
	future_end(&self);
	made->changes = state->policy->changes;
	made->effort = self.effort;
	return made;
}

const expected_start *scheduler_plan(core *self, const job *target)
{
	policy *state = self->policy;
	policy_catch_up(self);
	policy_note_unusable(self);
	const plan *old = state->plan;
	int64_t age_us = old ? ABS(self->now_us - old->made_us) : TIME_NEVER;
	if (age_us > PLAN_LIFE_US || (old->changes != state->changes &&
				      (uint64_t)age_us >= old->effort / EFFORT_PER_US_OF_LIFE)) {
		plan_free(state->plan);
		state->plan = plan_new(self);
	}
	return g_hash_table_lookup(state->plan->starts, GUINT_TO_POINTER(target->id));
}

/* When the effort is spent, the jobs that have not been played are left out. */
static const queue_entry *probe_entry(void *context, job_class *jobs)
{
	const future *self = context;
	const queue_entry *each = self->probe_parts ? NULL : self->probe->policy.queue_entry;
	while (each && each->job_class != jobs)
		each = each->next;
	return each;
}

static void play_probe(future *self)
{
	backfill *run = &self->run;
	play_pass(self);
	while (!self->probe_parts && !is_spent(self) && play_time(self))
		play_pass(self);
	run->first_of = probe_entry;
	for (uint32_t stride = 1; !self->probe_parts; stride += stride / 4 + 1) {
		play_pass(self);
		uint32_t moved = 0;
		while (!self->probe_parts && moved < stride && play_time(self))
			moved++;
		if (!moved)
			return;
	}
}

static void explain_no_start(core *self, job *probe, GError **error)
{
	job_reason reason = REASON_NONE;
	candidate best = candidate_of(probe, job_best_class(self, probe, &reason)->option);
	limit_violation found = quota_check_start(self, NULL, &best, NULL);
	if (found.reason) {
		g_autofree char *why = limit_violation_describe(&found);
		fail(error, ERROR_POLICY, "%s: %s", job_reason_name(found.reason), why);
	} else if (reason == REASON_NODES_UNAVAILABLE) {
		fail(error, ERROR_NODES_DOWN, "it needs nodes that are down or drained; see sinfo");
	} else {
		fail(error, ERROR_NODES_DOWN, "it would wait with no end in sight (%s); see sinfo",
		     job_reason_name(reason));
	}
}

GArray *core_forecast(core *self, const submission *request, int64_t *start_us, GError **error)
{
	job *probe = job_draft(self, request, error);
	if (!probe)
		return NULL;
	probe->id = self->settings.next_job_id;
	probe->unblocked_us = self->now_us;
	future state = { .probe = probe };
	future_begin(&state, self);
	play_probe(&state);
	*start_us = state.timeline.now_us;
	if (!state.probe_parts)
		explain_no_start(self, probe, error);
	future_end(&state);
	job_free_components(probe);
	return state.probe_parts;
}
