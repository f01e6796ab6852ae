/* Replacing a job's specification. Each new one is first tried on a draft, which is admitted as a
 * new job would be. If all pass, the job takes the drafts' specifications and resolutions. */
#include "core/sched/policy_state.h"

static bool draft_dependency(const core *self, const job_update *update, job *draft, GError **error)
{
	const job *leader = update->target->leader;
	const char *text = update->specs[0]->dependency;
	if (dependency_is_none(text))
		return true;
	draft->dependency = dependency_prepare(self, text, update->history, leader->array, error);
	return draft->dependency &&
	       (!dependency_leads_to(self, draft->dependency, leader) ||
		fail(error, ERROR_CIRCULAR, "job %u would wait for itself", leader->id));
}

static bool resolve_draft(core *self, const job_update *update, const job *target, job *draft,
			  GError **error)
{
	const JobSpec *spec = draft->spec;
	job_resolution *made = &draft->resolved;
	if (spec->deadline_us != target->spec->deadline_us && spec->deadline_us <= self->now_us)
		return fail(error, ERROR_TIME_LIMIT, "that deadline has passed");
	if (update->resolves && target->state == JOB_PENDING)
		return job_admit(self, draft, update->by_admin, error) &&
		       quota_admit_count(self, made->assoc_qos, target->resolved.assoc_qos,
					 job_task_count(target), error);
	*made = job_resolution_copy(&target->resolved);
	made->requeue = spec->has_requeue ? spec->requeue : made->requeue;
	if (!update->resolves)
		return true;
	made->time_limit_s = spec->time_limit_s;
	return made->time_limit_s == target->run.time_limit_s ||
	       partition_check_time_limit(core_find_partition(self, target->run.partition),
					  made->time_limit_s, error);
}

static void take_draft(core *self, const job_update *update, job *target, const job *draft)
{
	/* The store finds a job by its name, and does not look for that in patches. */
	if (!g_str_equal(target->spec->name, draft->spec->name))
		target->patches_left = 0;
	job_set_spec(target, draft->spec);
	job_resolution_clear(&target->resolved);
	target->resolved = job_resolution_copy(&draft->resolved);
	job_changed(self, target);
	job_review_timer(self, target);
	if (target->state == JOB_PENDING || !update->resolves ||
	    target->run.time_limit_s == target->resolved.time_limit_s)
		return;
	target->run.time_limit_s = target->resolved.time_limit_s;
	target->warned = target->told_of_limit = false;
	job_renew_deadline(self, target);
}

static void apply(core *self, const job_update *update, job *const *drafts)
{
	job *leader = update->target->leader;
	if (update->sets_hold)
		core_hold(self, leader, update->hold, update->by_admin, NULL);
	queue_leave(self, leader);
	singleton_remove(self, leader);
	job *target = update->target;
	for (size_t i = 0; i < update->count; i++, target = target->next_component)
		take_draft(self, update, target, drafts[i]);
	singleton_add(self, leader);
	if (leader->state != JOB_PENDING)
		return;
	leader->twin = 0;
	FOR_COMPONENTS (each, leader) {
		each->begin_us = drafts[0]->begin_us;
		job_changed(self, each);
	}
	if (update->specs[0]->dependency) {
		leader->mail_sent &= ~(uint32_t)MAIL_INVALID_DEPEND;
		dependency_attach(self, leader, g_steal_pointer(&drafts[0]->dependency),
				  update->history);
	}
	job_review_queue(self, leader);
}

bool core_update(core *self, const job_update *update, GError **error)
{
	g_autoptr(GPtrArray) drafts = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
	const job *target = update->target;
	for (size_t i = 0; i < update->count; i++, target = target->next_component) {
		job *draft = job_new(NULL, update->specs[i], NULL);
		draft->owner = target->owner;
		draft->het_size = target->het_size;
		draft->het_offset = target->het_offset;
		g_ptr_array_add(drafts, draft);
		if (!resolve_draft(self, update, target, draft, error))
			return false;
	}
	if (!draft_dependency(self, update, drafts->pdata[0], error))
		return false;
	apply(self, update, (job *const *)drafts->pdata);
	return true;
}
