/* The span that is kept on the timeline for a job at the head of the queue.
 *
 * If time limits say when it can start, later jobs may have anything until then, and beyond then
 * what it will not need. If it waits for a job with no limit, nobody knows which nodes will be free
 * first. Then a later job with no limit may have, on each node that the head could use, only what
 * cannot be the last thing that the head lacks there.
 *
 * Licences have a span of their own, which holds no nodes, so that a wait for them blocks none.
 * Once they are free they are kept until the job has its nodes too: otherwise it could lack each in
 * turn for ever. */
#pragma once

#include "core/sched/policy_state.h"

typedef struct {
	core *core;
	timeline *timeline;
	candidate head;
	job_class *job_class;
	timeline_span *
		span; /* NULL until it is made. It starts at TIME_NEVER if the time is not known. */
	bool has_licenses; /* its span is for licences, and they are free */
} planned_start;

/* How long a job runs, with all its components, if its leader has this limit. Negative is no end.
 */
int64_t job_length_s(const job *leader, int64_t limit_s);

/* The earliest span for the head that delays none of the timeline's. The caller owns its nodes. */
timeline_span planned_start_find(const planned_start *self);
/* Adds that span, unless it has one. */
void planned_start_make(planned_start *self);
/* Adds one for the head's licences instead. */
void planned_start_make_for_licenses(planned_start *self);
/* Takes it off again. */
void planned_start_clear(void *data);
/* Looks for other nodes on which the head starts just as soon, beside a job that starts now. */
bool planned_start_move(planned_start *self, const timeline_span *beside);
