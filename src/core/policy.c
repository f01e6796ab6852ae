/* The queue, in order of submission. */
#include "core/placement.h"

/* Where Slurm's first-come-first-served priorities start. */
#define TOP_PRIORITY UINT32_C(4294901760)

struct policy {
	GSequence *queue;
};

policy *policy_new(core *owner)
{
	policy *self = g_new(policy, 1);
	self->queue = g_sequence_new(NULL);
	return self;
}

void policy_free(policy *self)
{
	g_sequence_free(self->queue);
	g_free(self);
}

bool policy_admit(core *self, const job *leader, GError **error)
{
	return true;
}

void policy_notice(core *self, job *target)
{
}

void policy_catch_up(core *self)
{
}

int job_compare_priority(const void *a, const void *b, void *unused)
{
	uint32_t left = ((const job *)a)->id;
	uint32_t right = ((const job *)b)->id;
	return (left > right) - (left < right);
}

GSequence *queue_of(const core *self)
{
	return self->policy->queue;
}

void queue_enter(core *self, job *leader)
{
	queue_leave(self, leader);
	leader->policy.ticket = (struct ticket *)g_sequence_insert_sorted(
		self->policy->queue, leader, job_compare_priority, NULL);
	self->must_schedule = true;
}

void queue_leave(core *self, job *leader)
{
	if (!leader->policy.ticket)
		return;
	g_sequence_remove((GSequenceIter *)g_steal_pointer(&leader->policy.ticket));
	self->must_schedule = true;
}

void queue_reconsider(core *self)
{
	self->must_schedule = true;
}

job_reason policy_reason(core *self, const job *target)
{
	return target->reason;
}

uint32_t policy_priority(core *self, const job *target)
{
	return target->leader->held ? 0 : TOP_PRIORITY - MIN(target->leader->id, TOP_PRIORITY - 1);
}
