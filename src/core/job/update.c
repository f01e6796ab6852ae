/* Changing what a job asks for. The new request is drafted and checked as a new job's would be. */
#include "core/assoc/accounts.h"
#include "core/internal.h"

struct job_revision {
	job *target, *draft;
	job_request request;
	bool reshapes;
	GHashTable *history;
};

void job_revision_free(job_revision *revision)
{
	if (!revision)
		return;
	job_free(revision->draft);
	g_free(revision);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_revision, job_revision_free)

static bool draft_dependency(const core *self, job_revision *made, const char *text, GError **error)
{
	const job *leader = made->target->leader;
	if (dependency_is_none(text))
		return true;
	dependency *prepared = dependency_prepare(self, text, made->history, leader->array, error);
	made->draft->dependency = prepared;
	return prepared &&
	       (!dependency_leads_to(self, prepared, leader) ||
		fail(error, ERROR_CIRCULAR, "job %u would wait for itself", leader->id));
}

job_revision *core_revise(core *self, job *target, const job_request *request, bool reshapes,
			  GHashTable *history, GError **error)
{
	g_autoptr(job_revision) made = g_new(job_revision, 1);
	*made = (job_revision){ target, job_new(NULL, request), *request, reshapes, history };
	job *draft = made->draft;
	draft->uid = target->uid;
	draft->gid = target->gid;
	draft->owner = target->owner;
	if (reshapes && target->state == JOB_PENDING &&
	    !(job_admit(self, draft, request, error) &&
	      quota_admit_count(self, draft->policy.assoc_qos, target->policy.assoc_qos,
				job_task_count(target), error)))
		return NULL;
	draft->requeue = request->has_requeue ? request->requeue : target->requeue;
	draft->kill_on_invalid_dep = target->kill_on_invalid_dep;
	if (draft->finish_by_us != target->finish_by_us && draft->finish_by_us <= self->now_us) {
		fail(error, ERROR_TIME_LIMIT, "that deadline has passed");
		return NULL;
	}
	return draft_dependency(self, made, request->dependency, error) ? g_steal_pointer(&made)
									: NULL;
}

void core_apply_revision(core *self, job_revision *revision)
{
	job *target = revision->target;
	job *leader = target->leader;
	job *draft = revision->draft;
	queue_leave(self, leader);
	singleton_remove(self, leader);
	/* The store finds a job by its name, and does not look for that in patches. */
	if (target->name != draft->name)
		target->patches_left = 0;
	job_copy_options(target, draft);
	singleton_add(self, leader);
	job_changed(self, target);
	job_review_timer(self, target);
	if (target->state != JOB_PENDING) {
		if (revision->reshapes && draft->time_limit_s != target->time_limit_s)
			core_set_time_limit(self, target, draft->time_limit_s);
		return;
	}
	leader->twin = 0;
	if (revision->reshapes) {
		target->shape = revision->request.shape;
		target->time_limit_s = revision->request.time_limit_s;
		/* Its draft has passed. */
		g_autoptr(GError) unused = NULL;
		job_admit(self, target, &revision->request, &unused);
		target->requeue = draft->requeue;
	}
	FOR_COMPONENTS (each, leader) {
		each->begin_us = draft->begin_us;
		job_changed(self, each);
	}
	if (revision->request.dependency) {
		leader->mail_sent &= ~(uint32_t)MAIL_INVALID_DEPEND;
		dependency_attach(self, leader, g_steal_pointer(&draft->dependency),
				  revision->history);
	}
	job_review_queue(self, leader);
}
