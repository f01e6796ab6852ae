/* Holding jobs to the limits of their QOS and their associations. As in Slurm, where a QOS has a
 * limit, the associations' limits of that kind do not count. */
#include <inttypes.h>

#include "base/duration.h"
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

#define ONLY(member) (1U << (member))
#define AT_START (ONLY(MEASURE_COUNT) - 1 - ONLY(MEASURE_SUBMITTED))

static void add_to(amounts *tally, const amounts *used, int sign)
{
	for (limit_measure measure = 0; measure < MEASURE_WALL; measure++)
		tally->of[measure] += (uint64_t)sign * used->of[measure];
}

void quota_add(const charge *payer, const amounts *used, int sign)
{
	for (entry *each = payer->member; each; each = each->parent)
		add_to(&each->tally, used, sign);
	add_to(&payer->user->tally, used, sign);
	add_to(&payer->qos->tally, used, sign);
	add_to(payer->of_user, used, sign);
	add_to(payer->of_account, used, sign);
}

amounts quota_of_claims(const GArray *claims)
{
	amounts sum = { { [MEASURE_JOBS] = 1, [MEASURE_NODES] = claims->len } };
	for (guint i = 0; i < claims->len; i++) {
		const claim *each = &g_array_index(claims, claim, i);
		sum.of[MEASURE_CPUS] += each->cpus;
		sum.of[MEASURE_MEMORY] += each->memory_mb;
		sum.of[MEASURE_GPUS] += gpus_count(each->gpus);
	}
	return sum;
}

static amounts least_of(const job *target)
{
	const shape *asked = &target->shape;
	uint64_t gpus = gpus_least(asked, target->least_nodes);
	uint64_t units = asked->memory_per_cpu ? target->least_cpus : target->least_nodes;
	return (amounts){ { [MEASURE_JOBS] = 1,
			    [MEASURE_CPUS] = target->least_cpus,
			    [MEASURE_NODES] = target->least_nodes,
			    [MEASURE_GPUS] = gpus,
			    [MEASURE_MEMORY] = asked->has_memory
						       ? asked->memory_mb * units
						       : asked->memory_per_gpu_mb * gpus } };
}

static uint64_t wall_of(const job *target)
{
	int64_t limit_s = job_full_limit_s(target);
	return limit_s < 0 ? NO_LIMIT : (uint64_t)limit_s;
}

static bool passes(breach *found, const entry *owner, const amounts *tally)
{
	found->owner = owner;
	found->most = entry_limit(owner, found->span, found->measure);
	found->used = tally ? tally->of[found->measure] : 0;
	if (found->asked > found->most || found->used > found->most - found->asked)
		found->reason = limit_reason(owner->kind == ENTRY_QOS, found->span, found->measure);
	return found->reason == REASON_NONE;
}

/* With `alone`, as if no other job ran. */
static bool check_one(const charge *payer, breach *found, bool alone)
{
	const amounts *in_qos[SPAN_COUNT] = { [SPAN_GROUP] = &payer->qos->tally,
					      [SPAN_USER] = payer->of_user,
					      [SPAN_ACCOUNT] = payer->of_account };
	if (payer->qos->terms.limits.most[found->span][found->measure] != NO_LIMIT)
		return passes(found, payer->qos, alone ? NULL : in_qos[found->span]);
	alone |= found->span == SPAN_JOB;
	for (const entry *each = payer->member; each;
	     each = found->span == SPAN_GROUP ? each->parent : NULL) {
		if (!passes(found, each, alone ? NULL : &each->tally))
			return false;
	}
	return true;
}

static breach check(const charge *payer, const amounts *asked, unsigned measures, bool alone)
{
	/* A limit that waiting cannot cure is the one to name. */
	static const limit_span order[] = { SPAN_JOB, SPAN_GROUP, SPAN_ACCOUNT, SPAN_USER };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		for (limit_measure measure = 0; measure < MEASURE_COUNT; measure++) {
			breach found = { .span = order[i],
					 .measure = measure,
					 .asked = asked->of[measure] };
			if ((measures & ONLY(measure)) && found.asked &&
			    !check_one(payer, &found, alone))
				return found;
		}
	}
	return (breach){ 0 };
}

typedef amounts measurer(const job *component, const void *context);

/* Each component counts against those that follow it. */
static breach check_components(const job *leader, unsigned measures, measurer *measure,
			       const void *context)
{
	breach found = { 0 };
	FOR_COMPONENTS (each, leader) {
		amounts asked = measure(each, context);
		if (!found.reason)
			found = check(each->policy.charge, &asked, measures, false);
		if (leader->het_size)
			quota_add(each->policy.charge, &asked, 1);
	}
	for (const job *each = leader; leader->het_size && each; each = each->next_component) {
		amounts asked = measure(each, context);
		quota_add(each->policy.charge, &asked, -1);
	}
	return found;
}

static amounts measure_start(const job *component, const void *context)
{
	const GPtrArray *placement = context;
	amounts asked = placement ? quota_of_claims(placement->pdata[component->het_offset])
				  : least_of(component);
	asked.of[MEASURE_WALL] = wall_of(component);
	return asked;
}

breach quota_check_start(const core *self, const job *leader, const GPtrArray *placement)
{
	if (!self->policy->accounts.has_limits)
		return (breach){ 0 };
	return check_components(leader, AT_START, measure_start, placement);
}

static bool accept_unless(const breach *found, GError **error)
{
	if (!found->reason)
		return true;
	g_autofree char *why = breach_describe(found);
	return fail(error, ERROR_POLICY, "%s: %s", job_reason_name(found->reason), why);
}

bool quota_admit_size(const core *self, const job *target, GError **error)
{
	const charge *payer = target->policy.charge;
	if (!payer->qos->terms.deny_on_limit)
		return true;
	amounts asked = measure_start(target, NULL);
	breach found = check(payer, &asked, AT_START - ONLY(MEASURE_JOBS), true);
	return accept_unless(&found, error);
}

static amounts measure_submission(const job *component, const void *unused)
{
	return (amounts){ { [MEASURE_SUBMITTED] = MAX(component->tasks.count, 1) } };
}

bool policy_admit(core *self, const job *leader, GError **error)
{
	breach found = { 0 };
	policy_catch_up(self);
	if (self->policy->accounts.has_limits)
		found = check_components(leader, ONLY(MEASURE_SUBMITTED), measure_submission, NULL);
	if (!found.reason)
		self->policy->stats.submitted +=
			MAX(leader->tasks.count, 1) * (uint64_t)MAX(leader->het_size, 1);
	return accept_unless(&found, error);
}

bool quota_admit_count(core *self, const charge *payer, const charge *former, uint32_t count,
		       GError **error)
{
	if (payer == former || !self->policy->accounts.has_limits)
		return true;
	policy_catch_up(self);
	amounts asked = { { [MEASURE_SUBMITTED] = count } };
	if (former)
		quota_add(former, &asked, -1);
	breach found = check(payer, &asked, ONLY(MEASURE_SUBMITTED), false);
	if (former)
		quota_add(former, &asked, 1);
	return accept_unless(&found, error);
}

uint64_t quota_wall_s(const charge *payer)
{
	uint64_t of_qos = entry_limit(payer->qos, SPAN_JOB, MEASURE_WALL);
	return of_qos != NO_LIMIT ? of_qos : entry_limit(payer->member, SPAN_JOB, MEASURE_WALL);
}

static char *describe_owner(const entry *owner)
{
	if (owner->kind == ENTRY_MEMBER)
		return g_strdup_printf("user %s in account %s", owner->name, owner->parent->name);
	return g_strdup_printf("%s %s", owner->kind == ENTRY_QOS ? "QOS" : "account", owner->name);
}

char *breach_describe(const breach *found)
{
	static const char *const units[] = { "running job(s)", "job(s) that run or wait",
					     "CPU(s)",         "MB of memory",
					     "node(s)",        "GPU(s)" };
	static const char *const spans[] = { " in all", " for one job", " for each user",
					     " for each account" };
	g_autofree char *owner = describe_owner(found->owner);
	if (found->measure == MEASURE_WALL) {
		g_autofree char *most = duration_format((int64_t)found->most);
		g_autofree char *asked = duration_format((int64_t)found->asked);
		return g_strdup_printf("%s is limited to %s for one job, and this one asks for %s",
				       owner, most, asked);
	}
	bool is_own = found->owner->kind == ENTRY_MEMBER && found->span == SPAN_USER;
	g_autofree char *used =
		found->used ? g_strdup_printf(" beside the %" PRIu64 " there are", found->used)
			    : g_strdup("");
	return g_strdup_printf("%s is limited to %" PRIu64 " %s%s, and this asks for %" PRIu64 "%s",
			       owner, found->most, units[found->measure],
			       is_own ? "" : spans[found->span], found->asked, used);
}
