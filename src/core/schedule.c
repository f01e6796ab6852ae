/* Starts queued jobs in order. A job that has to wait keeps the nodes that it could use from the
 * jobs behind it, so none is ever delayed by a later one; those may still take other nodes. */
#include "core/placement.h"

/* A pass looks at no more waiting jobs than this, so that no event costs time in proportion to the
 * queue. */
#define MOST_SKIPPED 1000

static void fill_share(core *self, job *target, job_share *share, const claim *granted)
{
	node *where = self->nodes->pdata[granted->node];
	*share = (job_share){ .job = target, .node = where, .tasks = granted->tasks };
	share->held = placement_hold(target, where, granted);
	node_take(self, share);
}

static void start(core *self, job *leader, const GPtrArray *placement)
{
	FOR_COMPONENTS (each, leader) {
		const GArray *claims = placement->pdata[each->het_offset];
		each->share_count = each->unready = each->unreleased = claims->len;
		each->shares = g_new(job_share, claims->len);
		for (guint i = 0; i < claims->len; i++)
			fill_share(self, each, &each->shares[i], &g_array_index(claims, claim, i));
	}
	job_begin(self, leader);
}

job_reason job_obstacle(const job *leader)
{
	FOR_COMPONENTS (each, leader) {
		if (!each->partition)
			return REASON_BAD_CONSTRAINTS;
		if (!each->partition->up)
			return REASON_PARTITION_DOWN;
	}
	return REASON_NONE;
}

/* Starts a job, or says why not. */
static job_reason try_to_start(core *self, job *leader, bitset *barred, bool first_to_wait)
{
	job_reason reason = job_obstacle(leader);
	if (reason != REASON_NONE)
		return reason;
	const room *rooms = (const room *)self->rooms->data;
	g_autoptr(GPtrArray) placement = placement_find(self, leader, rooms, barred);
	if (placement) {
		job *task = job_take_task(self, leader);
		if (task)
			start(self, task, placement);
		return REASON_NONE;
	}
	if (!placement_reserve(self, leader, barred))
		return REASON_NODES_UNAVAILABLE;
	return first_to_wait ? REASON_RESOURCES : REASON_PRIORITY;
}

void schedule_run(core *self)
{
	self->must_schedule = false;
	if (self->paused)
		return;
	g_auto(bitset) barred = { 0 };
	bitset_add_all(&barred, &self->unusable);
	bool some_wait = false;
	GSequenceIter *place = g_sequence_get_begin_iter(queue_of(self));
	for (int skipped = 0; skipped < MOST_SKIPPED && !g_sequence_iter_is_end(place);) {
		job *leader = g_sequence_get(place);
		place = g_sequence_iter_next(place);
		job_reason reason = try_to_start(self, leader, &barred, !some_wait);
		while (reason == REASON_NONE && leader->policy.ticket)
			reason = try_to_start(self, leader, &barred, !some_wait);
		if (reason == REASON_NONE)
			continue;
		skipped++;
		FOR_COMPONENTS (each, leader)
			each->reason = reason;
		some_wait |= reason == REASON_RESOURCES;
		if (some_wait && bitset_count(&barred) == self->nodes->len)
			break;
	}
}
