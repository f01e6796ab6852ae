/* Cancel, hold, release, requeue and signal; and the end or loss of a job's srun or salloc.
 *
 * A cancel ends the job through job_end (job.c): a pending one at once, and a running one once its
 * nodes have killed it and answered the order to release it. */
#include <sys/wait.h>

#include "core/assoc/accounts.h"

static bool has_ended(const job *target)
{
	return target->state != JOB_PENDING && target->state != JOB_RUNNING;
}

static bool fail_ended(const job *target, GError **error)
{
	return fail(error, ERROR_JOB_DONE, "job %u has ended", target->id);
}

static void cancel(core *self, job *target, const job_ending *ending, uint32_t by_uid)
{
	if (has_ended(target))
		return;
	target->cancelled_by = by_uid;
	job_end(self, target, ending);
}

bool core_cancel(core *self, job *target, bool whole, uint32_t by_uid, GError **error)
{
	job *leader = target->leader;
	if (leader->requeue_next) {
		leader->requeue_next = false;
		leader->late_until_us = 0;
		FOR_COMPONENTS (each, leader) {
			each->outcome = JOB_CANCELLED;
			each->cancelled_by = by_uid;
			job_changed(self, each);
		}
		return true;
	}
	whole |= target == leader || target->state == JOB_PENDING;
	bool found = false;
	FOR_COMPONENTS (each, leader) {
		if (!whole && each != target)
			continue;
		found |= !has_ended(each);
		cancel(self, each, &(job_ending){ JOB_CANCELLED, CAUSE_CANCEL }, by_uid);
	}
	return found || fail_ended(target, error);
}

bool core_hold(core *self, job *target, bool hold, bool by_admin, GError **error)
{
	job *leader = target->leader;
	if (has_ended(target) && !leader->requeue_next)
		return fail_ended(target, error);
	/* As in Slurm, a job that has started runs on. */
	leader->hold = !hold ? HOLD_NONE : by_admin ? HOLD_ADMIN : HOLD_USER;
	/* As in Slurm, a release hands the priority back to the scheduler. A user's must not, or it
	 * would raise one that an administrator has lowered. */
	if (leader->state == JOB_PENDING && !hold && by_admin && leader->spec->priority) {
		JobSpec spec = *leader->spec;
		spec.priority = spec.has_priority = false;
		job_set_spec(leader, &spec);
	}
	if (leader->state == JOB_PENDING) {
		leader->twin = 0;
		job_review_queue(self, leader);
	}
	FOR_COMPONENTS (each, leader)
		job_changed(self, each);
	return true;
}

bool core_check_requeue(core *self, const job *target, bool by_admin, GError **error)
{
	const job *leader = target->leader;
	if (leader->owner != OWNER_SCRIPT)
		return fail(error, ERROR_DISABLED, "only a batch job can be requeued");
	if (!leader->resolved.requeue)
		return fail(error, ERROR_DISABLED, "job %u was submitted with --no-requeue",
			    leader->id);
	if (leader->state == JOB_PENDING)
		return fail(error, ERROR_JOB_PENDING, "job %u has not started", leader->id);
	FOR_COMPONENTS (each, leader) {
		/* Or a job from before the limits were set could run outside them for ever. */
		const assoc_qos *billed = each->resolved.assoc_qos;
		JobSpec resolved = *each->spec;
		resolved.account = billed->association->parent->name;
		resolved.qos = billed->qos->name;
		if (!accounts_resolve(self, &resolved, !by_admin, false, error) ||
		    (leader->retired &&
		     !quota_admit_count(self, billed, NULL,
					MAX(each->tasks.count, each->het_offset + 1), error)))
			return false;
	}
	return true;
}

void core_requeue(core *self, job *target, bool hold)
{
	job *leader = target->leader;
	leader->requeue_next = true;
	leader->late_until_us = 0;
	leader->hold =
		MAX(leader->retired ? HOLD_NONE : leader->hold, hold ? HOLD_USER : HOLD_NONE);
	if (!leader->retired) {
		job_changed(self, leader);
		job_end_whole(self, leader, &(job_ending){ JOB_REQUEUED, CAUSE_REQUEUE });
		return;
	}
	FOR_COMPONENTS (each, leader) {
		each->cause = CAUSE_REQUEUE;
		g_clear_pointer(&each->explanation, g_free);
	}
	if (leader->array)
		array_revive(self, leader);
	job_requeue(self, leader);
}

bool core_signal(core *self, job *target, uint32_t signal, bool batch, bool steps, GError **error)
{
	if (target->state == JOB_PENDING)
		return fail(error, ERROR_JOB_PENDING, "job %u has not started", target->id);
	if (has_ended(target))
		return fail_ended(target, error);
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		if (each->id == STEP_BATCH ? batch : steps)
			core_signal_step(self, each, signal, !steps);
	}
	return true;
}

void core_finish(core *self, job *leader, int wait_status, bool withdraw)
{
	if (leader->requeue_next && leader->owner != OWNER_SCRIPT)
		core_cancel(self, leader, true, leader->uid, NULL);
	job_ending ending = { JOB_COMPLETED, CAUSE_JOB_ENDED };
	if (withdraw) {
		ending = (job_ending){ JOB_CANCELLED, CAUSE_CANCEL };
	} else if (wait_status) {
		ending.outcome = JOB_FAILED;
		ending.reason =
			WIFSIGNALED(wait_status) ? REASON_RAISED_SIGNAL : REASON_NON_ZERO_EXIT;
	}
	FOR_COMPONENTS (each, leader) {
		if (!has_ended(each))
			each->wait_status = wait_status;
		cancel(self, each, &ending, withdraw ? leader->uid : NO_USER);
	}
}

void core_client_lost(core *self, job *leader)
{
	if (leader->requeue_next)
		core_cancel(self, leader, true, NO_USER, NULL);
	if (leader->owner != OWNER_STEP || leader->next_step == 0) {
		job_end_whole(
			self, leader,
			&(job_ending){ JOB_CANCELLED, CAUSE_CLIENT_LOST,
				       .explanation = "the command that asked for it has died" });
		return;
	}
	/* The tasks may have finished already: how the step ended decides the job's state. */
	FOR_COMPONENTS (each, leader) {
		step *own = job_find_step(each, 0);
		if (own)
			core_end_step(self, own, CAUSE_CLIENT_LOST, NO_USER);
	}
}

void core_client_away(core *self, job *leader)
{
	leader->client_deadline_us =
		self->now_us + self->settings.node_timeout_us + self->settings.client_grace_us;
	job_review_timer(self, leader);
}

void core_client_attached(core *self, job *leader)
{
	leader->client_deadline_us = 0;
	job_review_timer(self, leader);
}
