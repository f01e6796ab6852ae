/* Why a queued job waits, worked out when somebody asks. */
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

/* For two limits in seconds, where a negative one is none. */
static int64_t shorter(int64_t a, int64_t b)
{
	return a < 0 || (b >= 0 && b < a) ? b : a;
}

bool partition_check_time_limit(const partition *where, int64_t limit_s, GError **error)
{
	if (!where || where->max_time_s < 0 || (limit_s > 0 && limit_s <= where->max_time_s))
		return true;
	return fail(error, ERROR_TIME_LIMIT, "partition %s allows at most %" PRId64 " minutes",
		    where->name, where->max_time_s / 60);
}

int64_t job_full_limit_s(const candidate *tried)
{
	const job *target = tried->job;
	const partition *where = tried->partition;
	int64_t limit_s = target->resolved.time_limit_s;
	bool by_default = !target->spec->time_limit_s;
	if (!by_default && target->spec->time_min_s <= 0)
		return limit_s;
	if (by_default && target->resolved.node_filter->option_count > 1)
		limit_s = where->default_time_s ? where->default_time_s : where->max_time_s;
	limit_s = shorter(limit_s, where->max_time_s);
	limit_s = shorter(limit_s, (int64_t)quota_wall_s(target->resolved.assoc_qos));
	return limit_s < 0 ? limit_s : MAX(limit_s, target->spec->time_min_s);
}

static bool lets_in(const char *allowed, const char *denied, const char *name)
{
	return allowed ? names_have(allowed, name) : !denied || !names_have(denied, name);
}

job_reason partition_obstacle(const candidate *target)
{
	const partition *where = target->partition;
	const assoc_qos *billed = target->job->resolved.assoc_qos;
	if (!where || where->is_absent || target->job->resolved.node_filter->lacks_node)
		return REASON_BAD_CONSTRAINTS;
	const partition_policy *terms = &where->policy;
	if (!lets_in(terms->allow_accounts, terms->deny_accounts,
		     billed->association->parent->name))
		return REASON_ACCOUNT_NOT_ALLOWED;
	if (!lets_in(terms->allow_qos, terms->deny_qos, billed->qos->name))
		return REASON_QOS_NOT_ALLOWED;
	if (!where->up)
		return where->closed ? REASON_PARTITION_INACTIVE : REASON_PARTITION_DOWN;
	if (!partition_check_time_limit(where, job_full_limit_s(target), NULL))
		return REASON_PARTITION_TIME_LIMIT;
	const Shape *asked = target->shape;
	if ((where->max_nodes && asked->min_nodes > where->max_nodes) ||
	    (asked->max_nodes && asked->max_nodes < where->min_nodes))
		return REASON_PARTITION_NODE_LIMIT;
	return REASON_NONE;
}

job_reason job_obstacle(const candidate *leader)
{
	job_reason reason = REASON_NONE;
	FOR_CANDIDATES (each, leader)
		reason = reason ? reason : partition_obstacle(&each);
	return reason;
}

const bitset *class_usable_nodes(core *self, job_class *jobs)
{
	if (jobs->usable_version != self->policy->cluster_version) {
		candidate leader = candidate_of(jobs->model, jobs->option);
		bitset_clear(&jobs->usable_nodes);
		placement_usable_nodes(self, &leader, &jobs->usable_nodes);
		jobs->usable_version = self->policy->cluster_version;
	}
	return &jobs->usable_nodes;
}

static bool is_head(const core *self, const job *leader)
{
	FOR_ELEMENTS (const uint32_t *, id, self->policy->heads) {
		if (*id == leader->id)
			return true;
	}
	return false;
}

static bool fits_at_best(const core *self, const candidate *leader, const bitset *barred)
{
	g_autoptr(GPtrArray) placement = placement_find(self, leader, &self->capacity, barred);
	return placement;
}

static job_reason unsatisfiable_reason(const core *self, const candidate *leader)
{
	if (fits_at_best(self, leader, &self->unusable))
		return REASON_NONE;
	if (fits_at_best(self, leader, NULL))
		return REASON_NODES_UNAVAILABLE;
	bool has_bounds = leader->partition->min_nodes > 1 || leader->partition->max_nodes;
	return has_bounds ? REASON_PARTITION_NODE_LIMIT : REASON_BAD_CONSTRAINTS;
}

static job_reason class_reason(core *self, job_class *jobs, const job *leader)
{
	candidate tried = candidate_of(leader, jobs->option);
	job_reason reason = job_obstacle(&tried);
	if (!reason)
		reason = quota_check_start(self, NULL, &tried, NULL).reason;
	if (reason)
		return reason;
	if (!tres_covers(&self->available.cluster, job_licenses(leader)))
		return REASON_LICENSES;
	if (is_head(self, leader))
		return REASON_RESOURCES;
	if (jobs->unsatisfiable_version != self->policy->cluster_version) {
		jobs->unsatisfiable = unsatisfiable_reason(self, &tried);
		jobs->unsatisfiable_version = self->policy->cluster_version;
	}
	reason = jobs->unsatisfiable ? jobs->unsatisfiable : jobs->refusal;
	return reason ? reason : REASON_PRIORITY;
}

static int satisfiability_of(job_reason reason)
{
	if (reason == REASON_RESOURCES || reason == REASON_PRIORITY)
		return 2;
	return reason >= REASON_FIRST_LIMIT || reason == REASON_NODES_UNAVAILABLE ||
	       reason == REASON_LICENSES;
}

job_class *job_best_class(core *self, const job *leader, job_reason *reason)
{
	job_class *best = NULL;
	policy_catch_up(self);
	policy_note_unusable(self);
	for (const queue_entry *each = leader->policy.queue_entry; each; each = each->next) {
		job_reason found = class_reason(self, each->job_class, leader);
		if (best && satisfiability_of(found) <= satisfiability_of(*reason))
			continue;
		best = each->job_class;
		*reason = found;
	}
	return best;
}

job_reason policy_reason(core *self, const job *target)
{
	job_reason reason = target->reason;
	if (target->state == JOB_PENDING && reason == REASON_PRIORITY &&
	    !job_best_class(self, target->leader, &reason))
		return REASON_BAD_CONSTRAINTS;
	return reason;
}
