/* The room that is kept for a job at the head of the queue.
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
	const room *rooms;
	GSequence *holders;
} scene;

typedef struct {
	job *head;
	lane *lane;

	int64_t start_us; /* TIME_NEVER if that is not known */
	room *then;       /* the rooms just before it starts; NULL if that is not known */
	room *spare;      /* what a job that outlasts the wait may have; NULL until it is made */
	uint64_t spare_cpus;
} reservation;

/* Works out the rest from `head` and `lane`. */
void reservation_make(reservation *self, const scene *where);
void reservation_clear(void *self);

static inline bool reservation_binds(const reservation *self, int64_t end_us)
{
	return end_us > self->start_us || end_us == TIME_NEVER;
}

/* Whether the head can start on time beside a placement that it binds, if need be elsewhere. */
bool reservation_allows(reservation *self, const scene *where, const GPtrArray *placement,
			bool may_move);
/* A placement that it binds has started. */
void reservation_take(reservation *self, const scene *where, const GPtrArray *placement);
