/* A suspended job is RUNNING to the rest of the core, with its clocks stopped and its CPUs lent. */
#include "core/internal.h"

static void lend_cpus(core *self, job *target, bool lend)
{
	for (uint32_t i = 0; i < target->node_count; i++) {
		job_alloc *alloc = &target->allocs[i];
		alloc->lent = lend;
		if (!alloc->released)
			node_recount(self, alloc->node);
	}
}

void job_end_suspension(core *self, job *target)
{
	int64_t length_us = MAX(self->now_us - target->suspended_since_us, 0);
	if (!target->suspended_since_us)
		return;
	target->suspended_since_us = 0;
	target->suspended_us += length_us;
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		each->suspended_us += length_us;
		step_changed(self, each);
	}
}

/* A step's time limit runs again only when its grant is repeated. */
static void renew_grants(core *self, const job *target)
{
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		for (uint32_t k = 0; each->spec->time_limit_s > 0 && k < each->node_count; k++) {
			if (!each->allocs[k].done && each->told == CAUSE_NONE)
				EMIT(self, EFFECT_GRANT, .step = each,
				     .node = each->allocs[k].of->node);
		}
	}
}

static bool check(const job *target, bool suspend, GError **error)
{
	if (target->state == JOB_PENDING)
		return fail(error, ERROR_JOB_PENDING, "job %u has not started", target->id);
	if (target->state != JOB_RUNNING)
		return fail(error, ERROR_JOB_DONE, "job %u has ended", target->id);
	if (!target->leader->ready)
		return fail(error, ERROR_JOB_NOT_RUNNING, "the nodes of job %u are not ready yet",
			    target->id);
	return suspend || target->suspended_since_us ||
	       fail(error, ERROR_JOB_NOT_SUSPENDED, "job %u is running", target->id);
}

bool core_suspend(core *self, job *target, bool suspend, GError **error)
{
	if (!check(target, suspend, error))
		return false;
	FOR_COMPONENTS (each, target) {
		if (each->state != JOB_RUNNING)
			continue;
		job_end_suspension(self, each);
		each->suspended_since_us = suspend ? self->now_us : 0;
		lend_cpus(self, each, suspend);
		job_renew_deadline(self, each);
		if (!suspend)
			renew_grants(self, each);
	}
	if (!suspend)
		EMIT(self, EFFECT_JOB_RESUMED, target->leader);
	return true;
}
