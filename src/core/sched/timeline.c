#include "core/sched/timeline.h"

#include "core/job/time_limit.h"

static void span_free(void *data)
{
	timeline_span *span = data;
	g_clear_pointer(&span->nodes, g_array_unref);
	cluster_state_clear(&span->at_start);
	g_free(span);
}

timeline timeline_new(cluster_state *present)
{
	return (timeline){
		present, 0, g_sequence_new(span_free), g_ptr_array_new(), { TIME_NEVER }
	};
}

void timeline_clear(timeline *self)
{
	cluster_state_clear(&self->now.at_start);
	g_ptr_array_unref(self->upcoming);
	g_sequence_free(self->spans);
}

static timeline_span *upcoming(const timeline *self, guint index)
{
	return index < self->upcoming->len ? self->upcoming->pdata[index] : NULL;
}

void timeline_set_time(timeline *self, int64_t now_us)
{
	self->now_us = now_us;
	cluster_state_clear(&self->now.at_start);
	FOR_POINTERS (timeline_span *, each, self->upcoming)
		cluster_state_clear(&each->at_start);
}

void timeline_apply(cluster_state *state, const timeline_span *span, int sign)
{
	cluster_state_add(state, span->nodes, sign);
	tres_add_all(&state->cluster, span->cluster, sign);
}

static int64_t start_of(const timeline *self, const timeline_span *span)
{
	return span ? MAX(span->start_us, self->now_us) : TIME_NEVER;
}

static bool holds_at_start(const timeline *self, const timeline_span *span, const timeline_span *of)
{
	if (of->start_us == TIME_NEVER)
		return span == of || span->start_us == SPAN_BEGUN;
	return span->start_us <= start_of(self, of) && start_of(self, of) < span->end_us;
}

static void update_states(timeline *self, const timeline_span *span, int sign)
{
	for (guint i = 0; i <= self->upcoming->len; i++) {
		timeline_span *each = upcoming(self, i) ? upcoming(self, i) : &self->now;
		if (each->at_start.cluster.length && holds_at_start(self, span, each))
			timeline_apply(&each->at_start, span, sign);
	}
}

static int by_end(const void *a, const void *b, void *unused)
{
	return COMPARE(((const timeline_span *)a)->end_us, ((const timeline_span *)b)->end_us);
}

timeline_span *timeline_add(timeline *self, timeline_span span)
{
	span.nodes = span.nodes ? g_array_ref(span.nodes) : NULL;
	span.at_start = (cluster_state){ 0 };
	timeline_span *added = g_memdup2(&span, sizeof(span));
	added->place = g_sequence_insert_sorted(self->spans, added, by_end, NULL);
	update_states(self, added, -1);
	guint index = 0;
	while (upcoming(self, index) && upcoming(self, index)->start_us <= span.start_us)
		index++;
	if (span.start_us != SPAN_BEGUN)
		g_ptr_array_insert(self->upcoming, (int)index, added);
	return added;
}

void timeline_remove(timeline *self, timeline_span *span)
{
	g_ptr_array_remove(self->upcoming, span);
	update_states(self, span, 1);
	g_sequence_remove(span->place);
}

void timeline_change_nodes(timeline *self, timeline_span *span, GArray *nodes)
{
	update_states(self, span, 1);
	g_clear_pointer(&span->nodes, g_array_unref);
	span->nodes = nodes ? g_array_ref(nodes) : NULL;
	update_states(self, span, -1);
}

/* A copy of the present that moves back and forth over the ends of spans. */
typedef struct {
	cluster_state free;
	GSequenceIter *next; /* the first span that has not ended */
} cursor;

static cursor cursor_new(const timeline *self)
{
	return (cursor){ cluster_state_copy(self->present),
			 g_sequence_get_begin_iter(self->spans) };
}

static void seek(cursor *at, int64_t when_us)
{
	const timeline_span *each = NULL;
	for (; (each = timeline_span_at(at->next)) && each->end_us <= when_us;
	     at->next = g_sequence_iter_next(at->next))
		timeline_apply(&at->free, each, 1);
	while (!g_sequence_iter_is_begin(at->next) &&
	       (each = g_sequence_get(g_sequence_iter_prev(at->next)))->end_us > when_us) {
		timeline_apply(&at->free, each, -1);
		at->next = each->place;
	}
}

static cluster_state *state_at_start(const timeline *self, timeline_span *span)
{
	if (span->at_start.cluster.length)
		return &span->at_start;
	cursor at = cursor_new(self);
	int64_t start_us = start_of(self, span);
	if (start_us != TIME_NEVER)
		seek(&at, start_us);
	FOR_POINTERS (const timeline_span *, each, self->upcoming) {
		if (each == span || (start_us != TIME_NEVER && each->start_us <= start_us))
			timeline_apply(&at.free, each, -1);
	}
	span->at_start = at.free;
	return &span->at_start;
}

/* Whether a job that starts now, and runs until `end_us`, is still there when `span` starts. */
static bool reaches(const timeline *self, int64_t end_us, const timeline_span *span)
{
	if (span->cuts_jobs)
		return span->start_us <= self->now_us;
	return span->start_us < end_us || end_us == TIME_NEVER;
}

/* The same for a job that starts later. */
static bool starts_within(const timeline_span *span, int64_t from_us, int64_t until_us)
{
	return span->start_us > from_us && span->start_us < until_us && !span->cuts_jobs;
}

static bool has_room(const cluster_state *free, const timeline_span *wanted)
{
	return tres_covers(&free->cluster, wanted->cluster) &&
	       cluster_state_has(free, wanted->nodes);
}

bool timeline_has_room_at(timeline *self, timeline_span *span, const timeline_span *wanted)
{
	return !reaches(self, wanted->end_us, span) || has_room(state_at_start(self, span), wanted);
}

bool timeline_has_room(timeline *self, const timeline_span *wanted)
{
	bool has = has_room(self->present, wanted);
	FOR_POINTERS (timeline_span *, each, self->upcoming)
		has = has && timeline_has_room_at(self, each, wanted);
	return has;
}

/* Tests `free`, which is the state as a period begins, lowered by each start within the period. A
 * start lowers only what its own span holds, so that is done in place, and then undone. */
static bool fits_between(timeline *self, cluster_state *free, int64_t from_us, int64_t until_us,
			 timeline_test *fits, void *context)
{
	g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(node_request));
	tres_vector before = { 0 };
	tres_add_all(&before, &free->cluster, 1);
	FOR_POINTERS (timeline_span *, each, self->upcoming) {
		if (from_us == SPAN_BEGUN ? reaches(self, until_us, each)
					  : starts_within(each, from_us, until_us))
			cluster_state_narrow(free, state_at_start(self, each), each->nodes, taken);
	}
	bool passes = fits(context, free);
	cluster_state_add(free, taken, 1);
	tres_clear(&free->cluster);
	free->cluster = before;
	return passes;
}

bool timeline_fits_until(timeline *self, int64_t end_us, timeline_test *fits, void *context)
{
	return fits_between(self, state_at_start(self, &self->now), SPAN_BEGUN, end_us, fits,
			    context);
}

bool timeline_fits_during(timeline *self, timeline_span *span, timeline_test *fits, void *context)
{
	return fits_between(self, state_at_start(self, span), span->start_us, span->end_us, fits,
			    context);
}

static bool any_starts_within(const timeline *self, int64_t from_us, int64_t until_us)
{
	bool any = false;
	FOR_POINTERS (const timeline_span *, each, self->upcoming)
		any |= starts_within(each, from_us, until_us);
	return any;
}

typedef struct {
	timeline *timeline;
	timeline_test *fits;
	void *context;
	cursor at;
} search;

static int count_ends(const timeline *self, int64_t until_us)
{
	return g_sequence_iter_get_position(g_sequence_search(
		self->spans, &(timeline_span){ .end_us = until_us }, by_end, NULL));
}

/* The first of `from_us` and the ends after it, before `fall_us`, from which the test passes until
 * `until_us`. Availability only rises there, so this bisects. With no fall ahead the answer is most
 * often early, and strides that double look for an upper bound first. Otherwise there is most often
 * none, which one try at the last moment shows. */
static int64_t bisect(search *self, int64_t from_us, int64_t fall_us, int64_t until_us)
{
	int low = count_ends(self->timeline, from_us) - 1;
	int first = low;
	int high = count_ends(self->timeline, fall_us - 1);
	int64_t found_us = TIME_NEVER;
	for (int64_t stride = fall_us == TIME_NEVER ? 1 : high - low; low < high; stride *= 2) {
		int tried = found_us == TIME_NEVER ? (int)MIN(low + stride, high) - 1
						   : low + (high - low) / 2;
		int64_t when_us = tried == first
					  ? from_us
					  : timeline_span_at(g_sequence_get_iter_at_pos(
								     self->timeline->spans, tried))
						    ->end_us;
		seek(&self->at, when_us);
		if (when_us == found_us || fits_between(self->timeline, &self->at.free, when_us,
							until_us, self->fits, self->context)) {
			found_us = when_us;
			high = tried;
		} else {
			low = g_sequence_iter_get_position(self->at.next);
		}
	}
	return found_us;
}

/* Goes from each fall to the next. As the period moves on, its end may pass more starts, which
 * would spoil the bisection. So that is made with the period's end held still, and made again from
 * its answer if the true end does pass one. */
int64_t timeline_first_fit(timeline *self, int64_t length_s, timeline_test *fits, void *context)
{
	search state = { self, fits, context, cursor_new(self) };
	int64_t from_us = self->now_us;
	for (guint started = 0; from_us != TIME_NEVER;) {
		while (start_of(self, upcoming(self, started)) <= from_us)
			timeline_apply(&state.at.free, upcoming(self, started++), -1);
		int64_t fall_us = start_of(self, upcoming(self, started));
		int64_t until_us = time_limit_end_us(from_us, length_s);
		int64_t found_us = bisect(&state, from_us, fall_us, until_us);
		from_us = MIN(found_us, fall_us);
		if (found_us != TIME_NEVER &&
		    !any_starts_within(self, until_us - 1, time_limit_end_us(found_us, length_s)))
			break;
	}
	cluster_state_clear(&state.at.free);
	return from_us;
}
