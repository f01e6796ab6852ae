/* One pass of the scheduler, on the real cluster or on a forecast's copy.
 *
 * Jobs start in order of priority. One that cannot becomes a head if it could use a node that no
 * earlier head could, so each partition and each kind of node has its own. The jobs behind the
 * heads are then tried in the order of backfill, and start if that delays no head. */
#pragma once

#include "core/sched/planned_start.h"
#include "core/sched/queue_iterator.h"

typedef struct {
	job *leader;
	const candidate *as; /* in which partition */
	const GPtrArray *placement;
	int64_t limit_s; /* of the leader */
	bool jumps_queue;
} decision;

typedef struct {
	cluster_state cluster_state;
	class_reader *first_of;
	/* Takes the resources, adds the holders and counts them against the limits. */
	void (*start)(void *context, const decision *made);
	void *context;
	GArray *heads;  /* is set to their ids; may be NULL */
	uint64_t sweep; /* see queue_iterator_open */

	uint32_t examined, tries, started;
	bool was_cut_short; /* with CPUs to spare, so a job that it did not reach might start */
} backfill;

void backfill_run(backfill *run);
