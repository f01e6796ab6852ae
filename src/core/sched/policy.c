/* The scheduler's state, and how it follows the jobs. Nothing calls it at each turn of a job's
 * life: it compares a job that has changed with what it last counted for it. */
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

static int by_weight(const void *a, const void *b, void *unused)
{
	return COMPARE(GPOINTER_TO_UINT(a), GPOINTER_TO_UINT(b));
}

static void free_nodes(void *set)
{
	bitset_clear(set);
	g_free(set);
}

policy *policy_new(core *owner)
{
	policy *self = owner->policy = g_new0(policy, 1);
	self->timeline = timeline_new(&owner->available);
	self->by_weight = g_tree_new_full(by_weight, NULL, NULL, free_nodes);
	self->noticed = g_ptr_array_new();
	self->heads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	self->cluster_version = 1;
	self->born_us = self->stats.since_us = owner->now_us;
	queue_init(&self->queue);
	accounts_init(owner);
	return self;
}

void policy_free(policy *self)
{
	plan_free(self->plan);
	queue_clear(&self->queue);
	accounts_clear(&self->accounts);
	g_tree_unref(self->by_weight);
	bitset_clear(&self->unusable);
	g_array_unref(self->heads);
	g_ptr_array_unref(self->noticed);
	FOR_SPANS (each, &self->timeline)
		running_job_free((running_job *)each->owner);
	timeline_clear(&self->timeline);
	g_free(self);
}

/* The span takes more CPUs than any cluster has, so it holds for nodes that are yet to come. */
static void plan_nest_end(core *self)
{
	static int64_t counts[] = { [TRES_CPU] = INT64_MAX / 2 };
	static const tres_vector everything = { counts, G_N_ELEMENTS(counts) };
	policy *state = self->policy;
	if (state->nest_end)
		timeline_remove(&state->timeline, g_steal_pointer(&state->nest_end));
	if (self->settings.end_us)
		state->nest_end =
			timeline_add(&state->timeline,
				     (timeline_span){ self->settings.end_us, TIME_NEVER,
						      .cluster = &everything, .cuts_jobs = true });
}

/* The queue is gone through only if the order in it changes. */
void scheduler_configure(core *self, const policy_settings *settings)
{
	policy *state = self->policy;
	policy_settings former = state->settings;
	licenses_configure(self, state->settings.licenses, settings->licenses);
	state->settings = *settings;
	plan_nest_end(self);
	if (!former.weights[FACTOR_AGE] != !settings->weights[FACTOR_AGE]) {
		g_autoptr(GPtrArray) queued = scheduler_queued_jobs(self);
		FOR_POINTERS (job *, each, queued)
			queue_enter(self, each);
	}
	if (memcmp(former.weights, settings->weights, sizeof(former.weights)) ||
	    former.max_age_s != settings->max_age_s || former.favor_small != settings->favor_small)
		queue_rerank(self);
	if (former.backfill != settings->backfill || former.depth != settings->depth) {
		state->changes++;
		self->must_schedule = true;
	}
}

void policy_follow_tables(core *self)
{
	policy *state = self->policy;
	g_tree_unref(state->by_weight);
	state->by_weight = g_tree_new_full(by_weight, NULL, NULL, free_nodes);
	FOR_VALUES (const node *, each, self->nodes_by_name) {
		bitset *alike = g_tree_lookup(state->by_weight, GUINT_TO_POINTER(each->weight));
		if (!alike)
			g_tree_insert(state->by_weight, GUINT_TO_POINTER(each->weight),
				      alike = g_new0(bitset, 1));
		bitset_add(alike, each->index);
	}
	state->accounts.is_surveyed = false;
	state->cluster_version++;
	state->changes++;
	policy_count_cpus(self);
	if (state->settings.weights[FACTOR_SIZE] || state->settings.weights[FACTOR_PARTITION])
		queue_rerank(self);
}

const policy_settings *scheduler_settings(const core *self)
{
	return &self->policy->settings;
}

scheduler_statistics *scheduler_stats(core *self)
{
	policy *state = self->policy;
	policy_catch_up(self);
	const tres_vector *all = &state->accounts.root->tally;
	state->stats.running = (uint64_t)tres_get(all, TRES_JOBS);
	state->stats.pending = (uint64_t)tres_get(all, TRES_SUBMITTED) - state->stats.running;
	state->stats.queued = state->queue.length;
	return &state->stats;
}

void policy_note_unusable(core *self)
{
	policy *state = self->policy;
	if (bitset_within(&state->unusable, &self->unusable) &&
	    bitset_within(&self->unusable, &state->unusable))
		return;
	bitset_clear(&state->unusable);
	bitset_add_all(&state->unusable, &self->unusable);
	state->cluster_version++;
	state->changes++;
}

void policy_count_cpus(core *self)
{
	policy *state = self->policy;
	uint64_t cpus = (uint64_t)tres_get(&self->capacity.cluster, TRES_CPU);
	if (cpus == state->cpus)
		return;
	state->cpus = cpus;
	state->cluster_version++;
	if (state->settings.weights[FACTOR_SIZE])
		queue_rerank(self);
}

static int64_t latest_end_us(const job *target)
{
	if (target->state != JOB_RUNNING)
		return target->end_us;
	if (target->reason == REASON_PROLOG && target->run.time_limit_s > 0)
		return target->start_us + target->run.time_limit_s * SECOND_US;
	return job_deadline_us(target);
}

static running_job *running_job_new(core *self, const job *target)
{
	running_job *made = NEW(running_job, target, .assoc_qos = target->resolved.assoc_qos);
	tres_add(&made->used, TRES_JOBS, 1);
	for (uint32_t i = 0; i < target->node_count; i++) {
		const node_size *size = &target->allocs[i].node->size;
		node_tres held = resources_count(size, &target->allocs[i].held);
		node_tres_sum(&made->used, size, &held);
	}
	tres_add_all(&made->licenses, job_licenses(target), 1);
	tres_add_all(&self->available.cluster, &made->licenses, -1);
	quota_add(NULL, made->assoc_qos, &made->used, 1);
	return made;
}

void running_job_free(void *data)
{
	running_job *self = data;
	if (!self)
		return;
	tres_clear(&self->used);
	tres_clear(&self->licenses);
	g_free(self);
}

/* What will come free by the time that it ends. */
static void review_span(core *self, running_job *owner)
{
	const job *target = owner->job;
	g_autoptr(GArray) nodes =
		g_array_sized_new(FALSE, FALSE, sizeof(node_request), target->unreleased);
	for (uint32_t i = 0; i < target->node_count; i++) {
		const job_alloc *alloc = &target->allocs[i];
		resources others = { .gpus = alloc->held.gpus, .memory_mb = alloc->held.memory_mb };
		node_request held = { alloc->node->index, alloc->tasks,
				      resources_count(&alloc->node->size, &others) };
		held.tres.cpus = alloc->counted_cpus;
		if (!alloc->released)
			g_array_append_val(nodes, held);
	}
	timeline *line = &self->policy->timeline;
	int64_t end_us = latest_end_us(target);
	if (owner->span && owner->span->end_us == end_us) {
		timeline_change_nodes(line, owner->span, nodes);
		return;
	}
	if (owner->span) {
		timeline_remove(line, owner->span);
		self->must_schedule |= target->state == JOB_RUNNING;
	}
	owner->span = timeline_add(
		line, (timeline_span){ SPAN_BEGUN, end_us, nodes, &owner->licenses, owner });
}

static void review_usage(core *self, const job *target, running_job *held, bool is_new)
{
	bool runs = target->state == JOB_RUNNING && !target->suspended_since_us;
	if (runs == (held->rate > 0))
		return;
	assoc_entity *association = held->assoc_qos->association;
	if (runs) {
		held->rate =
			(double)held->used.of[TRES_CPU] * held->assoc_qos->qos->terms.usage_factor;
		fair_share_add_rate(self, association, held->rate,
				    is_new ? target->start_us : self->now_us);
	} else {
		fair_share_add_rate(self, association, -held->rate,
				    target->end_us ? target->end_us : self->now_us);
		held->rate = 0;
	}
}

static void review_running(core *self, job *target)
{
	bool holds = target->state == JOB_RUNNING || target->state == JOB_COMPLETING;
	running_job *held = target->policy.running;
	if (!held && !holds)
		return;
	if (!held)
		held = target->policy.running = running_job_new(self, target);
	review_usage(self, target, held, !held->span);
	if (holds) {
		review_span(self, held);
		return;
	}
	self->must_schedule = true;
	timeline_remove(&self->policy->timeline, held->span);
	tres_add_all(&self->available.cluster, &held->licenses, 1);
	quota_add(NULL, held->assoc_qos, &held->used, -1);
	running_job_free(g_steal_pointer(&target->policy.running));
}

static void count_outcome(scheduler_statistics *stats, const job *target)
{
	uint32_t count = target->policy.counted;
	if (target->state == JOB_COMPLETED)
		stats->completed += count;
	else if (target->state == JOB_CANCELLED)
		stats->cancelled += count;
	else if (job_state_is_final(target->state) && target->state != JOB_REQUEUED)
		stats->failed += count;
}

static void review_count(core *self, job *target)
{
	job_policy *mine = &target->policy;
	bool is_over = target->retired || job_state_is_final(target->state);
	uint32_t count = is_over ? 0 : job_task_count(target);
	if (count == mine->counted && mine->counted_in == target->resolved.assoc_qos)
		return;
	if (mine->counted_in)
		quota_add(NULL, mine->counted_in, TRES_ONLY(TRES_SUBMITTED, mine->counted), -1);
	else
		mine->counted = job_task_count(target);
	count_outcome(&self->policy->stats, target);
	accounts_use(self, target->resolved.assoc_qos);
	quota_add(NULL, target->resolved.assoc_qos, TRES_ONLY(TRES_SUBMITTED, count), 1);
	mine->counted = count;
	mine->counted_in = target->resolved.assoc_qos;
}

void policy_notice(core *self, job *target)
{
	if (!target->policy.noticed)
		g_ptr_array_add(self->policy->noticed, target);
	target->policy.noticed = true;
}

void policy_catch_up(core *self)
{
	GPtrArray *noticed = self->policy->noticed;
	tables_catch_up(self);
	FOR_POINTERS (job *, each, noticed) {
		each->policy.noticed = false;
		review_count(self, each);
		review_running(self, each);
		self->policy->changes++;
	}
	g_ptr_array_set_size(noticed, 0);
}
