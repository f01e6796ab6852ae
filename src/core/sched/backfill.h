/* One pass of the scheduler, on the real cluster or on a forecast's copy.
 *
 * Jobs start in order of priority. One that cannot becomes a head if it could use a node that no
 * earlier head could, so each partition and each kind of node has its own. Each head gets a planned
 * start, which is a span on the timeline until the pass is over. The jobs behind the heads are then
 * tried in the order of backfill, and start if the timeline has room for them. Each licence has a
 * head in the same way. */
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
	core *core;
	timeline *timeline;
	class_reader *first_of;
	/* Takes the resources, adds their spans to the timeline, and counts them against the
	 * limits. */
	void (*start)(void *context, const decision *made);
	void *context;
	GArray *heads;  /* is set to their ids; NULL in a forecast */
	uint64_t sweep; /* see queue_iterator_open */

	/* Only in a forecast: its jobs' use of limits, and the jobs that have joined its queue. */
	const tally_changes *supposed;
	const job_queue *arrivals;

	uint32_t examined, tries, started;
	bool was_cut_short; /* with CPUs to spare, so a job that it did not reach might start */
} backfill;

void backfill_run(backfill *run);
