/* Plays the scheduler forward on a copy of the free resources, as if every job used its whole time
 * limit and priorities stayed as they are. That gives the plan, and the answer to --test-only. */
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
	GHashTable *starts; /* from a job's id to a expected_start */
	int64_t made_us;
	uint64_t changes, effort;
} plan;

typedef struct {
	backfill run;
	free_resources *available;
	GHashTable *played; /* from a leader to how many of its tasks have started */
	uint64_t serial, effort;
	GPtrArray *latecomers; /* leaders that await their begin time, the first first */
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
	if (jobs->play_serial != self->serial)
		jobs->unplayed = g_sequence_get_begin_iter(jobs->queue_entries);
	jobs->play_serial = self->serial;
	for (; !g_sequence_iter_is_end(jobs->unplayed);
	     jobs->unplayed = g_sequence_iter_next(jobs->unplayed)) {
		const queue_entry *each = g_sequence_get(jobs->unplayed);
		if (tasks_played(self, each->leader) < job_task_count(each->leader))
			return each;
	}
	return NULL;
}

static char *fold_names(const core *state, const GArray *node_requests)
{
	g_autofree const char **names = g_new(const char *, node_requests->len);
	for (guint i = 0; i < node_requests->len; i++) {
		const node *each =
			state->nodes->pdata[g_array_index(node_requests, node_request, i).node];
		names[i] = each->name;
	}
	return hostlist_fold(names, node_requests->len);
}

static void clear_part(void *part)
{
	g_free(((forecast_part *)part)->nodelist);
}

static void note_probe(future *self, const decision *made)
{
	self->probe_parts = g_array_new(FALSE, FALSE, sizeof(forecast_part));
	g_array_set_clear_func(self->probe_parts, clear_part);
	FOR_CANDIDATES(each, made->as)
	{
		const GArray *node_requests = made->placement->pdata[each.job->het_offset];
		forecast_part part = { each.partition,
				       fold_names(self->run.cluster_state.core, node_requests),
				       (uint32_t)quota_of_requests(node_requests).of[TRES_CPU] };
		g_array_append_val(self->probe_parts, part);
	}
}

static void play_start(void *context, const decision *made)
{
	future *self = context;
	const cluster_state *where = &self->run.cluster_state;
	uint32_t played = tasks_played(self, made->leader) + 1;
	g_hash_table_insert(self->played, made->leader, GUINT_TO_POINTER(played));
	if (made->leader == self->probe && !self->probe_parts)
		note_probe(self, made);
	FOR_CANDIDATES(tried, made->as)
	{
		const job *each = tried.job;
		GArray *node_requests = made->placement->pdata[each->het_offset];
		int64_t limit_s = each->het_offset ? job_full_limit_s(&tried) : made->limit_s;
		holder *added = g_new(holder, 1);
		*added =
			(holder){ time_limit_end_us(where->now_us, limit_s), each,
				  g_array_ref(node_requests), .assoc_qos = each->resolved.assoc_qos,
				  .used = quota_of_requests(node_requests) };
		holder_file(where->holders, added);
		quota_add(added->assoc_qos, &added->used, 1);
		placement_take(where->core, self->available, node_requests);
		if (!self->plan || played > 1)
			continue;
		expected_start *planned = g_new(expected_start, 1);
		*planned =
			(expected_start){ where->now_us, fold_names(where->core, node_requests) };
		g_hash_table_insert(self->plan->starts, GUINT_TO_POINTER(each->id), planned);
	}
}

/* The tallies of limits are the real ones: each copy of a holder counts in them in place of the
 * real holder, until future_end puts that back. */
static void drop_holder(void *data)
{
	holder *leaving = data;
	quota_add(leaving->assoc_qos, &leaving->used, -1);
	g_clear_pointer(&leaving->node_requests, g_array_unref);
	g_free(leaving);
}

static void copy_holder(void *data, void *holders)
{
	g_sequence_append(holders, g_memdup2(data, sizeof(holder)));
}

static void count_holder(void *data, void *unused)
{
	const holder *real = data;
	quota_add(real->assoc_qos, &real->used, 1);
}

static int by_begin(const void *a, const void *b)
{
	int64_t left = (*(const job *const *)a)->begin_us;
	int64_t right = (*(const job *const *)b)->begin_us;
	return (left > right) - (left < right);
}

static void future_begin(future *self, core *state)
{
	policy_catch_up(state);
	policy_note_unusable(state);
	fair_share_refresh(state);
	self->available =
		g_memdup2(state->available->data, state->nodes->len * sizeof(free_resources));
	self->run =
		(backfill){ { state, state->now_us, self->available, g_sequence_new(drop_holder) },
			    first_unplayed,
			    play_start,
			    self };
	g_sequence_foreach(state->policy->holders, copy_holder, self->run.cluster_state.holders);
	self->played = g_hash_table_new(NULL, NULL);
	self->serial = ++state->policy->plays;
	/* They are not in the queue, but each has a timer. */
	self->latecomers = g_ptr_array_new();
	GSequenceIter *place = g_sequence_get_begin_iter(state->timers);
	for (guint i = 0; i < MOST_TIMERS && !g_sequence_iter_is_end(place); i++) {
		job *target = ((const core_timer *)g_sequence_get(place))->job;
		if (target && job_awaits_begin(target))
			g_ptr_array_add(self->latecomers, target);
		place = g_sequence_iter_next(place);
	}
	if (self->probe)
		g_ptr_array_add(self->latecomers, self->probe);
	g_ptr_array_sort(self->latecomers, by_begin);
}

static void future_end(future *self)
{
	core *state = self->run.cluster_state.core;
	for (guint i = 0; i < self->arrived; i++)
		queue_leave(state, self->latecomers->pdata[i]);
	queue_refresh(state);
	g_sequence_free(self->run.cluster_state.holders);
	g_sequence_foreach(state->policy->holders, count_holder, NULL);
	g_ptr_array_unref(self->latecomers);
	g_hash_table_unref(self->played);
	g_free(self->available);
}

static int64_t next_arrival_us(const future *self)
{
	return self->arrived < self->latecomers->len
		       ? ((const job *)self->latecomers->pdata[self->arrived])->begin_us
		       : TIME_NEVER;
}

static void play_pass(future *self)
{
	backfill *run = &self->run;
	core *state = run->cluster_state.core;
	while (next_arrival_us(self) <= run->cluster_state.now_us) {
		queue_enter(state, self->latecomers->pdata[self->arrived++]);
		self->serial = ++state->policy->plays;
	}
	run->tries = 0;
	backfill_run(run);
	uint64_t nodes = state->nodes->len;
	self->effort += (run->tries + 1) * (nodes + TRY_EFFORT);
}

/* Moves on to the next moment at which something changes. Fails if nothing will. */
static bool play_time(future *self)
{
	cluster_state *where = &self->run.cluster_state;
	GSequenceIter *first = g_sequence_get_begin_iter(where->holders);
	int64_t next_us = next_arrival_us(self);
	int64_t end_us = TIME_NEVER;
	if (!g_sequence_iter_is_end(first)) {
		end_us = ((const holder *)g_sequence_get(first))->end_us;
		bool ends_anyway = end_us == TIME_NEVER && self->probe;
		next_us = MIN(next_us, ends_anyway ? where->now_us + UNLIMITED_US : end_us);
		if (next_us == next_arrival_us(self) && next_us < end_us)
			first = g_sequence_get_end_iter(where->holders);
	}
	if (next_us == TIME_NEVER)
		return false;
	while (!g_sequence_iter_is_end(first) &&
	       ((const holder *)g_sequence_get(first))->end_us == end_us) {
		holder_give_back(where->core, self->available, g_sequence_get(first));
		g_sequence_remove(first);
		first = g_sequence_get_begin_iter(where->holders);
	}
	where->now_us = MAX(where->now_us, next_us);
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
	plan *made = g_new(plan, 1);
	*made = (plan){ g_hash_table_new_full(NULL, NULL, NULL, free_start), state->now_us };
	future self = { .plan = made };
	future_begin(&self, state);
	guint wanted = state->policy->queue.length + self.latecomers->len;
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
	queue_enter(self, probe);
	candidate best = candidate_of(probe, job_best_class(self, probe, &reason)->option);
	limit_violation found = quota_check_start(self, &best, NULL);
	queue_leave(self, probe);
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
	*start_us = state.run.cluster_state.now_us;
	future_end(&state);
	if (!state.probe_parts)
		explain_no_start(self, probe, error);
	job_free_components(probe);
	return state.probe_parts;
}
