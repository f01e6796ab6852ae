/* What keeps a pending job out of the queue. */
#include "core/internal.h"

static job_reason find_wait(core *self, job *leader)
{
	verdict awaited = dependency_review(self, leader);
	bool is_blocked = leader->hold || awaited != VERDICT_MET;
	if (is_blocked != !leader->unblocked_us) {
		leader->unblocked_us = is_blocked ? 0 : self->now_us;
		FOR_COMPONENTS (each, leader)
			job_changed(self, each);
	}
	static const job_reason holds[] = { [HOLD_USER] = REASON_HELD_USER,
					    [HOLD_REQUEUE] = REASON_HELD_REQUEUED,
					    [HOLD_ADMIN] = REASON_HELD_ADMIN };
	if (leader->hold)
		return holds[leader->hold];
	if (is_blocked)
		return awaited == VERDICT_OPEN ? REASON_DEPENDENCY : REASON_DEPENDENCY_NEVER;
	/* Its timer is about to end it. */
	if (job_too_late_us(leader) <= self->now_us)
		return REASON_DEADLINE;
	if (leader->begin_us > self->now_us)
		return REASON_BEGIN_TIME;
	return array_is_throttled(leader) ? REASON_ARRAY_TASK_LIMIT : REASON_PRIORITY;
}

void job_review_queue(core *self, job *leader)
{
	bool is_pending = leader->state == JOB_PENDING;
	job_reason reason = is_pending ? find_wait(self, leader) : REASON_NONE;
	if (reason == REASON_PRIORITY)
		queue_enter(self, leader);
	else
		queue_leave(self, leader);
	if (is_pending) {
		FOR_COMPONENTS (each, leader)
			each->reason = reason;
		if (leader->array)
			array_note_reason(self, leader);
	}
	job_review_timer(self, leader);
}

void job_review_later(core *self, job *leader)
{
	if (!leader->review_due)
		g_array_append_val(self->reviews, leader->id);
	leader->review_due = true;
}

static void on_invalid_dependency(core *self, job *leader)
{
	if (!(leader->mail_sent & MAIL_INVALID_DEPEND)) {
		leader->mail_sent |= MAIL_INVALID_DEPEND;
		job_changed(self, leader);
		mail_event_came(self, leader, MAIL_INVALID_DEPEND);
	}
	const JobSpec *spec = leader->spec;
	if (!(spec->has_kill_on_invalid_dependency ? spec->kill_on_invalid_dependency
						   : self->settings.kill_on_invalid_dep))
		return;
	g_autofree char *text = dependency_format(leader->dependency);
	g_autofree char *explanation =
		g_strdup_printf("its dependency could never be met: %.200s", text);
	job_end_whole(
		self, leader,
		&(job_ending){ JOB_CANCELLED, CAUSE_CANCEL, REASON_DEPENDENCY_NEVER, explanation });
}

/* The list grows while it is gone through, as a chain of dependencies falls. */
void job_run_reviews(core *self)
{
	for (guint i = 0; i < self->reviews->len; i++) {
		job *leader = core_find_job(self, g_array_index(self->reviews, uint32_t, i), NULL);
		if (!leader)
			continue;
		leader->review_due = false;
		if (leader->state != JOB_PENDING)
			continue;
		job_review_queue(self, leader);
		if (leader->dependency && dependency_verdict(leader->dependency) == VERDICT_FAILED)
			on_invalid_dependency(self, leader);
	}
	g_array_set_size(self->reviews, 0);
}
