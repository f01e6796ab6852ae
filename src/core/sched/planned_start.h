/* The resources that are kept for a job at the head of the queue.
 *
 * If time limits say when it can start, later jobs may have anything until then, and beyond then
 * what it will not need. If it waits for a job with no limit, nobody knows which nodes will be free
 * first. Then a later job with no limit may have, on each node that the head could use, only what
 * cannot be the last thing that the head lacks there. */
#pragma once

#include "base/clock.h"
#include "core/sched/policy_state.h"

/* The cluster as a pass sees it: the real one, or a forecast's copy. */
typedef struct {
	core *core;
	int64_t now_us;
	const free_resources *available;
	GSequence *holders;
} cluster_state;

typedef struct {
	candidate head;
	job_class *job_class;

	int64_t start_us;     /* TIME_NEVER if that is not known */
	free_resources *then; /* what is free just before it starts; NULL if that is not known */
	free_resources
		*spare; /* what a job that outlasts the wait may have; NULL until it is made */
	uint64_t spare_cpus;
} planned_start;

/* Works out the rest from `head` and `class`. */
void planned_start_make(planned_start *self, const cluster_state *where);
void planned_start_clear(void *self);

static inline bool planned_start_binds(const planned_start *self, int64_t end_us)
{
	return end_us > self->start_us || end_us == TIME_NEVER;
}

/* Whether the head can start on time beside a placement that it binds, if need be elsewhere. */
bool planned_start_allows(planned_start *self, const cluster_state *where,
			  const GPtrArray *placement, bool may_move);
/* A placement that it binds has started. */
void planned_start_take(planned_start *self, const cluster_state *where,
			const GPtrArray *placement);
