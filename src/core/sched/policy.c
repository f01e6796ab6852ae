/* The scheduler's state, and how it follows the jobs. Nothing calls it at each turn of a job's
 * life: it compares a job that has changed with what it last counted for it. */
#include <string.h>

#include "base/clock.h"
#include "core/node/node_set.h"
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

policy *policy_new(core *owner)
{
	policy *self = owner->policy = g_new0(policy, 1);
	self->node_filters = g_hash_table_new(g_str_hash, g_str_equal);
	self->holders = g_sequence_new(g_free);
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
	weight_sets_clear(&self->by_weight);
	bitset_clear(&self->unusable);
	g_array_unref(self->heads);
	g_ptr_array_unref(self->noticed);
	g_sequence_free(self->holders);
	g_hash_table_unref(self->node_filters);
	g_free(self);
}

/* The queue is gone through only if the order in it changes. */
void scheduler_configure(core *self, const policy_settings *settings)
{
	policy *state = self->policy;
	policy_settings former = state->settings;
	state->settings = *settings;
	if (!former.weights[FACTOR_AGE] != !settings->weights[FACTOR_AGE]) {
		g_autoptr(GPtrArray) queued = scheduler_queued_jobs(self);
		for (guint i = 0; i < queued->len; i++)
			queue_enter(self, queued->pdata[i]);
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
	weight_sets_clear(&state->by_weight);
	for (guint i = 0; i < self->nodes->len; i++) {
		const node *each = self->nodes->pdata[i];
		if (!node_is_vacant(each))
			weight_sets_add(&state->by_weight, each->weight, i);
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
	const amounts *all = &state->accounts.root->tally;
	state->stats.running = all->of[TRES_JOBS];
	state->stats.pending = all->of[TRES_SUBMITTED] - all->of[TRES_JOBS];
	state->stats.queued = state->queue.length;
	return &state->stats;
}

void policy_note_unusable(core *self)
{
	policy *state = self->policy;
	if (nodes_within(&state->unusable, &self->unusable) &&
	    nodes_within(&self->unusable, &state->unusable))
		return;
	bitset_clear(&state->unusable);
	bitset_add_all(&state->unusable, &self->unusable);
	state->cluster_version++;
	state->changes++;
}

void policy_count_cpus(core *self)
{
	policy *state = self->policy;
	uint64_t cpus = 0;
	for (guint i = 0; i < self->capacities->len; i++)
		cpus += g_array_index(self->capacities, free_resources, i).cpus;
	if (cpus == state->cpus)
		return;
	state->cpus = cpus;
	state->cluster_version++;
	if (state->settings.weights[FACTOR_SIZE])
		queue_rerank(self);
}

static int by_end(const void *a, const void *b, void *unused)
{
	int64_t left = ((const holder *)a)->end_us;
	int64_t right = ((const holder *)b)->end_us;
	return (left > right) - (left < right);
}

void holder_file(GSequence *holders, holder *added)
{
	added->place = g_sequence_insert_sorted(holders, added, by_end, NULL);
}

void holder_give_back(const core *self, free_resources *available, const holder *leaving)
{
	if (leaving->node_requests) {
		placement_give_back(self, available, leaving->node_requests);
		return;
	}
	for (uint32_t i = 0; i < leaving->job->share_count; i++) {
		const job_share *share = &leaving->job->shares[i];
		node_request held = placement_request_of(share);
		if (!share->released)
			free_resources_give_back(&available[held.node], &share->node->size, &held);
	}
}

static int64_t latest_end_us(const job *target)
{
	if (target->state != JOB_RUNNING)
		return target->end_us;
	if (target->reason == REASON_PROLOG && target->run.time_limit_s > 0)
		return target->start_us + target->run.time_limit_s * SECOND_US;
	return job_deadline_us(target);
}

static holder *holder_new(core *self, const job *target)
{
	g_autoptr(GArray) node_requests = g_array_new(FALSE, FALSE, sizeof(node_request));
	for (uint32_t i = 0; i < target->share_count; i++) {
		node_request held = placement_request_of(&target->shares[i]);
		g_array_append_val(node_requests, held);
	}
	holder *made = g_new(holder, 1);
	*made = (holder){ latest_end_us(target), target, .assoc_qos = target->resolved.assoc_qos,
			  .used = quota_of_requests(node_requests) };
	quota_add(made->assoc_qos, &made->used, 1);
	holder_file(self->policy->holders, made);
	return made;
}

static void review_usage(core *self, const job *target, holder *held, bool is_new)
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

static void review_holder(core *self, job *target)
{
	bool holds = target->state == JOB_RUNNING || target->state == JOB_COMPLETING;
	holder *held = target->policy.holder;
	if (!held && !holds)
		return;
	if (!held)
		target->policy.holder = holder_new(self, target);
	review_usage(self, target, target->policy.holder, !held);
	if (held && !holds) {
		quota_add(held->assoc_qos, &held->used, -1);
		g_sequence_remove(held->place);
		target->policy.holder = NULL;
		self->must_schedule = true;
	} else if (held && held->end_us != latest_end_us(target)) {
		held->end_us = latest_end_us(target);
		g_sequence_sort_changed(held->place, by_end, NULL);
		self->must_schedule |= target->state == JOB_RUNNING;
	}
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
		quota_add(mine->counted_in, &(amounts){ { [TRES_SUBMITTED] = mine->counted } }, -1);
	else
		mine->counted = job_task_count(target);
	count_outcome(&self->policy->stats, target);
	accounts_use(self, target->resolved.assoc_qos);
	quota_add(target->resolved.assoc_qos, &(amounts){ { [TRES_SUBMITTED] = count } }, 1);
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
	for (guint i = 0; i < noticed->len; i++) {
		job *each = noticed->pdata[i];
		each->policy.noticed = false;
		review_count(self, each);
		review_holder(self, each);
		self->policy->changes++;
	}
	g_ptr_array_set_size(noticed, 0);
}
