/* Whether a cluster has done all that it can. */
#include "core/sched/policy_state.h"

static bool may_start_work(const core_timer *timer)
{
	/* A node that has been here may come back. */
	if (!timer->job)
		return timer->node && timer->node->epoch;
	const job *leader = timer->job->leader;
	return leader->state == JOB_PENDING && !leader->held &&
	       (leader->reason == REASON_BEGIN_TIME || leader->reason == REASON_DEPENDENCY);
}

bool core_is_idle(const core *self)
{
	if (g_hash_table_size(self->active) || self->must_schedule)
		return false;
	for (int at = -1;
	     self->policy->queue.length && (at = bitset_next(&self->unusable, at + 1)) >= 0;) {
		const node *each = self->nodes->pdata[at];
		if (each->fault && !each->drain)
			return false;
	}
	for (GSequenceIter *place = g_sequence_get_begin_iter(self->timers);
	     !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
		const core_timer *timer = g_sequence_get(place);
		if (self->settings.end_us && timer->when_us >= self->settings.end_us)
			break;
		if (may_start_work(timer))
			return false;
	}
	return true;
}
