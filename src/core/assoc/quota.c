/* Holding jobs to the limits of their QOS and their associations. As in Slurm, where a QOS has a
 * limit, the associations' limits of that kind do not count. */
#include "base/duration.h"
#include "core/sched/policy_state.h"
#include "core/select/placement.h"

void tally_changes_clear(tally_changes *self)
{
	g_clear_pointer(&self->by_tally, g_hash_table_unref);
}

static void add_to(tally_changes *supposed, tres_vector *tally, const tres_vector *used, int sign)
{
	if (supposed && !supposed->by_tally)
		supposed->by_tally = g_hash_table_new_full(NULL, NULL, NULL, tres_free);
	tres_vector *changed = supposed ? g_hash_table_lookup(supposed->by_tally, tally) : tally;
	if (!changed)
		g_hash_table_insert(supposed->by_tally, tally, changed = g_new0(tres_vector, 1));
	tres_add_all(changed, used, sign);
}

void quota_add(tally_changes *supposed, const assoc_qos *billed, const tres_vector *used, int sign)
{
	for (assoc_entity *each = billed->association; each; each = each->parent)
		add_to(supposed, &each->tally, used, sign);
	add_to(supposed, &billed->user->tally, used, sign);
	add_to(supposed, &billed->qos->tally, used, sign);
	add_to(supposed, billed->of_user, used, sign);
	add_to(supposed, billed->of_account, used, sign);
}

/* With no `supposed`, it is as if no other job ran. */
static bool passes(limit_violation *found, const assoc_entity *owner, const tres_vector *tally,
		   const tally_changes *supposed)
{
	found->owner = owner;
	found->most = entity_limit(owner, found->scope, found->tres);
	if (found->most == NO_LIMIT)
		return true;
	int64_t used = supposed ? tres_get(tally, found->tres) : 0;
	for (; supposed; supposed = supposed->earlier) {
		const tres_vector *change =
			supposed->by_tally ? g_hash_table_lookup(supposed->by_tally, tally) : NULL;
		used += change ? tres_get(change, found->tres) : 0;
	}
	found->used = (uint64_t)used;
	if (found->asked > found->most || found->used > found->most - found->asked)
		found->reason = limit_reason(owner->kind == KIND_QOS, found->scope, found->tres);
	return found->reason == REASON_NONE;
}

static bool check_one(const assoc_qos *billed, limit_violation *found,
		      const tally_changes *supposed)
{
	const tres_vector *in_qos[LIMIT_SCOPES] = { [LIMIT_GROUP] = &billed->qos->tally,
						    [LIMIT_PER_USER] = billed->of_user,
						    [LIMIT_PER_ACCOUNT] = billed->of_account };
	supposed = found->scope == LIMIT_PER_JOB ? NULL : supposed;
	if (limit_get(&billed->qos->terms.limits, found->scope, found->tres) != NO_LIMIT)
		return passes(found, billed->qos, in_qos[found->scope], supposed);
	for (const assoc_entity *each = billed->association; each;
	     each = found->scope == LIMIT_GROUP ? each->parent : NULL) {
		if (!passes(found, each, &each->tally, supposed))
			return false;
	}
	return true;
}

static limit_violation check(const assoc_qos *billed, const tres_vector *asked,
			     const tally_changes *supposed)
{
	/* A limit that waiting cannot cure is the one to name. */
	static const limit_scope order[] = { LIMIT_PER_JOB, LIMIT_GROUP, LIMIT_PER_ACCOUNT,
					     LIMIT_PER_USER };
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		for (tres_id tres = 0; tres < asked->length; tres++) {
			limit_violation found = { .scope = order[i],
						  .tres = tres,
						  .asked = (uint64_t)asked->of[tres] };
			if (found.asked && !check_one(billed, &found, supposed))
				return found;
		}
	}
	return (limit_violation){ 0 };
}

/* With no placement, the least that it needs. A time limit of -1 counts as the largest number. */
static tres_vector asked_at_start(const core *self, const candidate *target,
				  const GPtrArray *placement)
{
	const job_resolution *own = &target->job->resolved;
	tres_vector asked =
		placement_tres(self, placement ? placement->pdata[target->job->het_offset] : NULL);
	tres_add(&asked, TRES_WALL, job_full_limit_s(target));
	if (placement)
		return asked;
	uint64_t gpus = gpus_least(own->shape, own->least_nodes);
	uint64_t units = own->shape->memory_per_cpu ? own->least_cpus : own->least_nodes;
	tres_add(&asked, TRES_CPU, own->least_cpus);
	tres_add(&asked, TRES_NODE, own->least_nodes);
	tres_add(&asked, TRES_GPU, (int64_t)gpus);
	tres_add(&asked, TRES_MEMORY,
		 (int64_t)(own->shape->has_memory_mb ? own->shape->memory_mb * units
						     : own->shape->memory_per_gpu_mb * gpus));
	return asked;
}

/* A component counts against those that follow it. */
static limit_violation check_component(const job *target, const tres_vector *asked,
				       tally_changes *supposed)
{
	limit_violation found = check(target->resolved.assoc_qos, asked, supposed);
	if (target->next_component)
		quota_add(supposed, target->resolved.assoc_qos, asked, 1);
	return found;
}

limit_violation quota_check_start(const core *self, const tally_changes *supposed,
				  const candidate *leader, const GPtrArray *placement)
{
	limit_violation found = { 0 };
	if (!self->policy->accounts.has_limits)
		return found;
	g_auto(tally_changes) with_own = { supposed };
	FOR_CANDIDATES (each, leader) {
		g_auto(tres_vector) asked = asked_at_start(self, &each, placement);
		found = found.reason ? found : check_component(each.job, &asked, &with_own);
	}
	return found;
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
	g_auto(tres_vector) asked = asked_at_start(self, target, NULL);
	asked.of[TRES_JOBS] = 0;
	limit_violation found = check(billed, &asked, NULL);
	return accept_unless(&found, error);
}

bool policy_admit(core *self, const job *leader, GError **error)
{
	limit_violation found = { 0 };
	policy_catch_up(self);
	g_auto(tally_changes) with_own = { 0 };
	uint32_t count = MAX(leader->tasks.count, 1);
	uint64_t components = MAX(leader->het_size, 1);
	FOR_COMPONENTS (each, leader) {
		if (!found.reason && self->policy->accounts.has_limits)
			found = check_component(each, TRES_ONLY(TRES_SUBMITTED, count), &with_own);
	}
	if (!found.reason)
		self->policy->stats.submitted += count * components;
	return accept_unless(&found, error);
}

bool quota_admit_count(core *self, const assoc_qos *billed, const assoc_qos *former, uint32_t count,
		       GError **error)
{
	if (billed == former || !self->policy->accounts.has_limits)
		return true;
	policy_catch_up(self);
	g_auto(tally_changes) moved = { 0 };
	if (former)
		quota_add(&moved, former, TRES_ONLY(TRES_SUBMITTED, count), -1);
	limit_violation found = check(billed, TRES_ONLY(TRES_SUBMITTED, count), &moved);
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
			       owner, found->most, tres_unit(found->tres),
			       is_own ? "" : scopes[found->scope], found->asked, used);
}
