/* A job's priority: the sum of its weighted factors, less its nice value. Where no factor has a
 * weight, it counts down with the job's id, which is the order of age. */
#include "core/sched/policy_state.h"

/* Where Slurm's first-come-first-served priorities start. */
#define TOP_PRIORITY 4294901760.0
#define WEEK_S (INT64_C(7) * 24 * 3600)

static double weight(const core *self, priority_factor factor)
{
	return self->policy->settings.weights[factor];
}

static bool has_weights(const core *self)
{
	for (priority_factor factor = 0; factor < FACTOR_COUNT; factor++) {
		if (self->policy->settings.weights[factor])
			return true;
	}
	return false;
}

bool priority_has_age(const core *self)
{
	return self->policy->settings.weights[FACTOR_AGE] > 0;
}

/* Not capped at 1. */
static double age_between(const core *self, int64_t since_us, int64_t until_us)
{
	int64_t max_age_s = self->policy->settings.max_age_s;
	return (double)(until_us - since_us) / SECOND_US / (double)(max_age_s ? max_age_s : WEEK_S);
}

static double age_factor(const core *self, int64_t since_us)
{
	double age = since_us ? age_between(self, since_us, self->now_us) : 0;
	return CLAMP(age, 0, 1);
}

static double size_factor(const core *self, const job *leader)
{
	double size = 0;
	FOR_COMPONENTS (each, leader)
		size += each->resolved.least_nodes / 2.0 /
				MAX(g_hash_table_size(self->nodes_by_name), 1) +
			each->resolved.least_cpus / 2.0 / (double)MAX(self->policy->cpus, 1);
	size = MIN(size, 1);
	return self->policy->settings.favor_small ? 1 - size : size;
}

static double partition_factor(const core *self, const partition *where)
{
	uint32_t top = 1;
	for (guint i = 0; i < self->partitions->len; i++)
		top = MAX(top, ((const partition *)self->partitions->pdata[i])->policy.job_factor);
	return (double)where->policy.job_factor / top;
}

static double qos_factor(const core *self, const job *leader)
{
	return (double)leader->resolved.assoc_qos->qos->terms.priority /
	       MAX(self->policy->accounts.top_qos_priority, 1);
}

double priority_base(const core *self, const job *leader, const partition *where)
{
	if (!has_weights(self))
		return -(double)leader->spec->nice;
	return weight(self, FACTOR_SIZE) * size_factor(self, leader) +
	       weight(self, FACTOR_PARTITION) * partition_factor(self, where) +
	       weight(self, FACTOR_QOS) * qos_factor(self, leader) - leader->spec->nice;
}

static double priority_of(const core *self, const job *leader, double base, int64_t since_us)
{
	if (leader->spec->priority)
		return leader->spec->priority;
	if (!has_weights(self))
		return base + TOP_PRIORITY - job_seniority(leader);
	return base + weight(self, FACTOR_AGE) * age_factor(self, since_us) +
	       weight(self, FACTOR_FAIR_SHARE) *
		       leader->resolved.assoc_qos->association->fair_share;
}

rank priority_rank(core *self, const job_class *jobs, const queue_entry *first)
{
	return (rank){ jobs->partition->policy.tier, first->seniority,
		       priority_of(self, first->leader, jobs->base, first->since_us) };
}

group_kind priority_kind(const core *self, const queue_entry *first)
{
	if (first->leader->spec->priority)
		return GROUP_FIXED;
	return first->since_us && age_factor(self, first->since_us) < 1 ? GROUP_AGING : GROUP_AGED;
}

double priority_in_group(const core *self, const job_class *jobs, const queue_entry *first)
{
	if (first->leader->spec->priority || !has_weights(self))
		return priority_of(self, first->leader, jobs->base, 0);
	if (priority_kind(self, first) == GROUP_AGED)
		return jobs->base;
	return jobs->base +
	       weight(self, FACTOR_AGE) * age_between(self, first->since_us, self->policy->born_us);
}

static uint32_t priority_in(const core *self, const job *leader, const partition *where)
{
	double priority = priority_of(self, leader, priority_base(self, leader, where),
				      job_eligible_us(leader));
	return (uint32_t)CLAMP(priority, 1, UINT32_MAX);
}

uint32_t policy_priority(core *self, const job *target)
{
	const job *leader = target->leader;
	const node_filter *where = leader->resolved.node_filter;
	if (job_is_held(leader))
		return 0;
	policy_catch_up(self);
	fair_share_refresh(self);
	const partition *own =
		job_has_started(leader) ? core_find_partition(self, leader->run.partition) : NULL;
	if (own)
		return priority_in(self, leader, own);
	uint32_t best = 1;
	for (uint32_t i = 0; i < where->option_count; i++) {
		uint32_t priority = priority_in(self, leader, where->options[i].partition);
		best = MAX(best, priority);
	}
	return best;
}

GArray *scheduler_priorities(core *self, const job *target)
{
	const job *leader = target->leader;
	const node_filter *where = leader->resolved.node_filter;
	policy_catch_up(self);
	fair_share_refresh(self);
	GArray *all = g_array_new(FALSE, FALSE, sizeof(priority_parts));
	for (uint32_t i = 0; i < where->option_count; i++) {
		const partition *option = where->options[i].partition;
		priority_parts parts = {
			option,
			{ [FACTOR_AGE] = age_factor(self, job_eligible_us(leader)),
			  [FACTOR_FAIR_SHARE] = leader->resolved.assoc_qos->association->fair_share,
			  [FACTOR_SIZE] = size_factor(self, leader),
			  [FACTOR_PARTITION] = partition_factor(self, option),
			  [FACTOR_QOS] = qos_factor(self, leader) },
			priority_in(self, leader, option),
		};
		g_array_append_val(all, parts);
	}
	return all;
}
