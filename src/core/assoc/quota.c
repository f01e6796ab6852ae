/* Holding jobs to the limits of their QOS and their associations. As in Slurm, where a QOS has a
 * limit, the associations' limits of that kind do not count. */
#include <inttypes.h>

#include "base/duration.h"
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

#define ONLY(association) (1U << (association))
#define AT_START (ONLY(TRES_FIXED) - 1 - ONLY(TRES_SUBMITTED))

static void add_to(amounts *tally, const amounts *used, int sign)
{
	for (tres_id measure = 0; measure < TRES_WALL; measure++)
		tally->of[measure] += (uint64_t)sign * used->of[measure];
}

void quota_add(const assoc_qos *billed, const amounts *used, int sign)
{
	for (assoc_entity *each = billed->association; each; each = each->parent)
		add_to(&each->tally, used, sign);
	add_to(&billed->user->tally, used, sign);
	add_to(&billed->qos->tally, used, sign);
	add_to(billed->of_user, used, sign);
	add_to(billed->of_account, used, sign);
}

amounts quota_of_requests(const GArray *node_requests)
{
	amounts sum = { { [TRES_JOBS] = 1, [TRES_NODE] = node_requests->len } };
	for (guint i = 0; i < node_requests->len; i++) {
		const node_request *each = &g_array_index(node_requests, node_request, i);
		sum.of[TRES_CPU] += each->cpus;
		sum.of[TRES_MEMORY] += each->memory_mb;
		sum.of[TRES_GPU] += gpus_count(each->gpus);
	}
	return sum;
}

static amounts least_of(const job *target)
{
	const Shape *asked = target->resolved.shape;
	uint64_t gpus = gpus_least(asked, target->resolved.least_nodes);
	uint64_t units =
		asked->memory_per_cpu ? target->resolved.least_cpus : target->resolved.least_nodes;
	return (amounts){ { [TRES_JOBS] = 1,
			    [TRES_CPU] = target->resolved.least_cpus,
			    [TRES_NODE] = target->resolved.least_nodes,
			    [TRES_GPU] = gpus,
			    [TRES_MEMORY] = asked->has_memory_mb
						    ? asked->memory_mb * units
						    : asked->memory_per_gpu_mb * gpus } };
}

static uint64_t wall_of(const candidate *target)
{
	int64_t limit_s = job_full_limit_s(target);
	return limit_s < 0 ? NO_LIMIT : (uint64_t)limit_s;
}

static bool passes(limit_violation *found, const assoc_entity *owner, const amounts *tally)
{
	found->owner = owner;
	found->most = entity_limit(owner, found->scope, found->tres);
	found->used = tally ? tally->of[found->tres] : 0;
	if (found->asked > found->most || found->used > found->most - found->asked)
		found->reason = limit_reason(owner->kind == KIND_QOS, found->scope, found->tres);
	return found->reason == REASON_NONE;
}

/* With `alone`, as if no other job ran. */
static bool check_one(const assoc_qos *billed, limit_violation *found, bool alone)
{
	const amounts *in_qos[LIMIT_SCOPES] = { [LIMIT_GROUP] = &billed->qos->tally,
						[LIMIT_PER_USER] = billed->of_user,
						[LIMIT_PER_ACCOUNT] = billed->of_account };
	if (billed->qos->terms.limits.most[found->scope][found->tres] != NO_LIMIT)
		return passes(found, billed->qos, alone ? NULL : in_qos[found->scope]);
	alone |= found->scope == LIMIT_PER_JOB;
	for (const assoc_entity *each = billed->association; each;
	     each = found->scope == LIMIT_GROUP ? each->parent : NULL) {
		if (!passes(found, each, alone ? NULL : &each->tally))
			return false;
	}
	return true;
}

static limit_violation check(const assoc_qos *billed, const amounts *asked, unsigned measures,
			     bool alone)
{
	/* A limit that waiting cannot cure is the one to name. */
	static const limit_scope order[] = { LIMIT_PER_JOB, LIMIT_GROUP, LIMIT_PER_ACCOUNT,
					     LIMIT_PER_USER };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		for (tres_id measure = 0; measure < TRES_FIXED; measure++) {
			limit_violation found = { .scope = order[i],
						  .tres = measure,
						  .asked = asked->of[measure] };
			if ((measures & ONLY(measure)) && found.asked &&
			    !check_one(billed, &found, alone))
				return found;
		}
	}
	return (limit_violation){ 0 };
}

typedef amounts measurer(const candidate *component, const void *context);

/* Each component counts against those that follow it. */
static limit_violation check_components(const candidate *leader, unsigned measures,
					measurer *measure, const void *context)
{
	limit_violation found = { 0 };
	FOR_CANDIDATES(each, leader)
	{
		amounts asked = measure(&each, context);
		if (!found.reason)
			found = check(each.job->resolved.assoc_qos, &asked, measures, false);
		if (!leader->job->het_size)
			return found;
		quota_add(each.job->resolved.assoc_qos, &asked, 1);
	}
	FOR_CANDIDATES(each, leader)
	{
		amounts asked = measure(&each, context);
		quota_add(each.job->resolved.assoc_qos, &asked, -1);
	}
	return found;
}

static amounts measure_start(const candidate *component, const void *context)
{
	const GPtrArray *placement = context;
	amounts asked = placement ? quota_of_requests(placement->pdata[component->job->het_offset])
				  : least_of(component->job);
	asked.of[TRES_WALL] = wall_of(component);
	return asked;
}

limit_violation quota_check_start(const core *self, const candidate *leader,
				  const GPtrArray *placement)
{
	if (!self->policy->accounts.has_limits)
		return (limit_violation){ 0 };
	return check_components(leader, AT_START, measure_start, placement);
}

static bool accept_unless(const limit_violation *found, GError **error)
{
	if (!found->reason)
		return true;
	g_autofree char *why = limit_violation_describe(found);
	return fail(error, ERROR_POLICY, "%s: %s", job_reason_name(found->reason), why);
}

bool quota_admit_size(const core *self, const candidate *target, GError **error)
{
	const assoc_qos *billed = target->job->resolved.assoc_qos;
	if (!billed->qos->terms.deny_on_limit)
		return true;
	amounts asked = measure_start(target, NULL);
	limit_violation found = check(billed, &asked, AT_START - ONLY(TRES_JOBS), true);
	return accept_unless(&found, error);
}

static amounts measure_submission(const candidate *component, const void *unused)
{
	return (amounts){ { [TRES_SUBMITTED] = MAX(component->job->tasks.count, 1) } };
}

bool policy_admit(core *self, const job *leader, GError **error)
{
	limit_violation found = { 0 };
	policy_catch_up(self);
	candidate tried = candidate_of(leader, 0);
	if (self->policy->accounts.has_limits)
		found = check_components(&tried, ONLY(TRES_SUBMITTED), measure_submission, NULL);
	if (!found.reason)
		self->policy->stats.submitted +=
			MAX(leader->tasks.count, 1) * (uint64_t)MAX(leader->het_size, 1);
	return accept_unless(&found, error);
}

bool quota_admit_count(core *self, const assoc_qos *billed, const assoc_qos *former, uint32_t count,
		       GError **error)
{
	if (billed == former || !self->policy->accounts.has_limits)
		return true;
	policy_catch_up(self);
	amounts asked = { { [TRES_SUBMITTED] = count } };
	if (former)
		quota_add(former, &asked, -1);
	limit_violation found = check(billed, &asked, ONLY(TRES_SUBMITTED), false);
	if (former)
		quota_add(former, &asked, 1);
	return accept_unless(&found, error);
}

uint64_t quota_wall_s(const assoc_qos *billed)
{
	uint64_t of_qos = entity_limit(billed->qos, LIMIT_PER_JOB, TRES_WALL);
	return of_qos != NO_LIMIT ? of_qos
				  : entity_limit(billed->association, LIMIT_PER_JOB, TRES_WALL);
}

static char *describe_owner(const assoc_entity *owner)
{
	if (owner->kind == KIND_ASSOCIATION)
		return g_strdup_printf("user %s in account %s", owner->name, owner->parent->name);
	return g_strdup_printf("%s %s", owner->kind == KIND_QOS ? "QOS" : "account", owner->name);
}

char *limit_violation_describe(const limit_violation *found)
{
	static const char *const units[] = { "running job(s)", "job(s) that run or wait",
					     "CPU(s)",         "MB of memory",
					     "node(s)",        "GPU(s)" };
	static const char *const scopes[] = { " in all", " for one job", " for each user",
					      " for each account" };
	g_autofree char *owner = describe_owner(found->owner);
	if (found->tres == TRES_WALL) {
		g_autofree char *most = duration_format((int64_t)found->most);
		g_autofree char *asked = duration_format((int64_t)found->asked);
		return g_strdup_printf("%s is limited to %s for one job, and this one asks for %s",
				       owner, most, asked);
	}
	bool is_own = found->owner->kind == KIND_ASSOCIATION && found->scope == LIMIT_PER_USER;
	g_autofree char *used =
		found->used ? g_strdup_printf(" beside the %" PRIu64 " there are", found->used)
			    : g_strdup("");
	return g_strdup_printf("%s is limited to %" PRIu64 " %s%s, and this asks for %" PRIu64 "%s",
			       owner, found->most, units[found->tres],
			       is_own ? "" : scopes[found->scope], found->asked, used);
}
