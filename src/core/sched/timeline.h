/* What will be free in the future: the present cluster state, and the spans that change it.
 *
 * A span holds resources from its start until its end. A running job is a span that has begun, so
 * the present lacks what it holds. A planned start and the end of a nest are spans that are yet to
 * start. Availability thus rises at each end and falls at each start, and a job fits in a period if
 * it fits when the period begins and at each start within it.
 *
 * A span that starts at TIME_NEVER is for a job that may start at any moment, or none. It is taken
 * from the present, and only counts against jobs that would start now and have no time limit.
 *
 * The timeline remembers the cluster state at each start that it is asked about, and keeps that
 * right as spans come and go. After any other change to the present, call timeline_set_time. */
#pragma once

#include "core/resource/cluster_state.h"

#define SPAN_BEGUN INT64_MIN

typedef struct timeline_span {
	int64_t start_us;           /* or SPAN_BEGUN */
	int64_t end_us;             /* or TIME_NEVER. One that is overdue counts as now. */
	GArray *nodes;              /* of node_request; or NULL. The timeline takes a reference. */
	const tres_vector *cluster; /* what it holds of the cluster's vector; or NULL */
	const struct running_job *owner; /* of one that has begun */
	bool cuts_jobs; /* jobs may start before it however long they are, and then end with its
			   start */

	GSequenceIter *place;
	cluster_state at_start; /* all zeroes until it is asked for */
} timeline_span;

typedef struct {
	cluster_state *present;
	int64_t now_us;
	GSequence *spans;    /* the first to end first */
	GPtrArray *upcoming; /* those that have not begun, the first to start first */
	timeline_span now;   /* holds nothing: its at_start is a copy of the present to work on */
} timeline;

#define FOR_SPANS(each, self)                                                                      \
	for (const timeline_span *(each) =                                                         \
		     timeline_span_at(g_sequence_get_begin_iter((self)->spans));                   \
	     (each); (each) = timeline_span_at(g_sequence_iter_next((each)->place)))

static inline timeline_span *timeline_span_at(GSequenceIter *place)
{
	return g_sequence_iter_is_end(place) ? NULL : g_sequence_get(place);
}

timeline timeline_new(cluster_state *present);
void timeline_clear(timeline *self);
void timeline_set_time(timeline *self, int64_t now_us);

/* Returns the timeline's own copy. None of these three changes the present. */
timeline_span *timeline_add(timeline *self, timeline_span span);
void timeline_remove(timeline *self, timeline_span *span);
void timeline_change_nodes(timeline *self, timeline_span *span, GArray *nodes);
/* -1 takes what a span holds from a state, and 1 gives it back. */
void timeline_apply(cluster_state *state, const timeline_span *span, int sign);

/* Whether a span that would begin now has room: throughout, or at one start if it reaches that. */
bool timeline_has_room(timeline *self, const timeline_span *wanted);
bool timeline_has_room_at(timeline *self, timeline_span *span, const timeline_span *wanted);

/* A test of what stays free throughout a period. With more free, it must not fail where it passed.
 */
typedef bool timeline_test(void *context, const cluster_state *free);
/* For the period from now until `end_us`, and for that of a span which is yet to start. */
bool timeline_fits_until(timeline *self, int64_t end_us, timeline_test *fits, void *context);
bool timeline_fits_during(timeline *self, timeline_span *span, timeline_test *fits, void *context);
/* The first moment from which it passes for `length_s`, which is negative for ever; or TIME_NEVER.
 * The last call that passes is for that moment. */
int64_t timeline_first_fit(timeline *self, int64_t length_s, timeline_test *fits, void *context);
