/* See backfill.h. backfill_run takes each class in order of priority to `consider`, which starts
 * its job, makes it a head, or defers it; fill_gaps then tries the deferred ones. place_aside is
 * the test that a job delays no head. */
#include "core/sched/backfill.h"

#include <math.h>

#include "core/job/time_limit.h"
#include "core/select/placement.h"

#define DEFAULT_DEPTH 1000U
/* A try may look at every node, so a larger cluster gets fewer. */
#define MOST_NODES_TRIED 1000000U
#define LEAST_DEPTH 100U
#define MOST_HEADS 16
/* A job that needs more than this part of a gap only just fits. */
#define LAST_CALL 0.75

typedef struct {
	backfill *run;
	timeline *timeline;
	core *core;
	queue_iterator queue_iterator;
	class_heap deferred;
	GArray *planned_starts, *license_heads; /* of planned_start */
	bitset barred;                          /* out of service or full */
	bitset covered;                         /* out of service, or of use to a head */
	bitset covered_licenses;                /* by row: of use to a head */
	int64_t free_cpus;
} pass;

static bool is_more_urgent(const ranked_class *a, const ranked_class *b)
{
	if (a->rank.tier != b->rank.tier)
		return a->rank.tier > b->rank.tier;
	if (a->favor != b->favor)
		return a->favor > b->favor;
	return a->urgency != b->urgency ? a->urgency > b->urgency : class_ranks_before(a, b);
}

static candidate candidate_for(const ranked_class *jobs)
{
	return candidate_of(jobs->leader, jobs->job_class->option);
}

static void count_free(pass *self)
{
	const cluster_state *present = self->timeline->present;
	const bitset *unusable = &self->core->unusable;
	uint32_t word_count = present->node_count / 64 + 1;
	self->barred = (bitset){ g_new0(uint64_t, word_count), word_count };
	for (uint32_t i = 0; i < present->node_count; i++) {
		int64_t cpus = present->nodes[i].tres.cpus;
		if (cpus > 0 && !(bitset_word(unusable, i / 64) >> (i % 64) & 1))
			self->free_cpus += cpus;
		else
			self->barred.words[i / 64] |= UINT64_C(1) << (i % 64);
	}
	bitset_add_all(&self->covered, unusable);
}

/* The leader's, cut to its deadline if it has a --time-min. */
static int64_t wanted_limit_s(const pass *self, const candidate *tried)
{
	const job *leader = tried->job;
	int64_t limit_s = job_full_limit_s(tried);
	if (leader->spec->time_min_s <= 0 || !leader->spec->deadline_us)
		return limit_s;
	int64_t left_s = (leader->spec->deadline_us - self->timeline->now_us) / SECOND_US;
	return MAX(limit_s < 0 ? left_s : MIN(limit_s, left_s), leader->spec->time_min_s);
}

static int64_t end_of(const pass *self, const job *leader, int64_t limit_s)
{
	return time_limit_end_us(self->timeline->now_us, job_length_s(leader, limit_s));
}

/* A head may be tried again in another partition, and those that are kept for it are its own. */
static bool has_licenses(pass *self, const job *leader, int64_t end_us)
{
	FOR_ELEMENTS (const planned_start *, each, self->license_heads) {
		if (each->head.job == leader && each->has_licenses)
			return true;
	}
	return !job_licenses(leader)->length ||
	       timeline_has_room(
		       self->timeline,
		       &(timeline_span){ SPAN_BEGUN, end_us, .cluster = job_licenses(leader) });
}

/* A node that is short at one head's start may be so because of another, and only that one moves.
 */
static bool move_heads(pass *self, const timeline_span *wanted)
{
	FOR_ELEMENTS (planned_start *, each, self->planned_starts) {
		if (!timeline_has_room_at(self->timeline, each->span, wanted) &&
		    placement_overlap(wanted->nodes, each->span->nodes) &&
		    !planned_start_move(each, wanted))
			return false;
	}
	return timeline_has_room(self->timeline, wanted);
}

typedef struct {
	const pass *pass;
	const candidate *leader;
	GPtrArray *placement;
} attempt;

static bool place_in(void *context, const cluster_state *free)
{
	attempt *self = context;
	return (self->placement =
			placement_find(self->pass->core, self->leader, free, &self->pass->barred));
}

/* A placement that delays no head: the natural one, or one in the spare resources, or the natural
 * one with the heads moved aside. */
static GPtrArray *place_aside(pass *self, const candidate *leader, GPtrArray *natural,
			      int64_t end_us)
{
	if (!has_licenses(self, leader->job, end_us))
		return NULL;
	g_autoptr(GArray) nodes = placement_merge(natural);
	timeline_span wanted = { SPAN_BEGUN, end_us, nodes };
	if (timeline_has_room(self->timeline, &wanted))
		return g_ptr_array_ref(natural);
	timeline_span least = { SPAN_BEGUN, end_us,
				.cluster = TRES_ONLY(TRES_CPU, leader->job->resolved.least_cpus) };
	if (!timeline_has_room(self->timeline, &least))
		return NULL;
	attempt aside = { self, leader };
	if (!timeline_fits_until(self->timeline, end_us, place_in, &aside) &&
	    move_heads(self, &wanted))
		return g_ptr_array_ref(natural);
	return aside.placement;
}

/* The time until the `index`th of the timeline's known starts; or -1. */
static int64_t gap_us(const pass *self, guint index)
{
	const GPtrArray *upcoming = self->timeline->upcoming;
	int64_t start_us = index < upcoming->len
				   ? ((const timeline_span *)upcoming->pdata[index])->start_us
				   : TIME_NEVER;
	return start_us == TIME_NEVER ? -1 : MAX(start_us - self->timeline->now_us, 0);
}

/* For --time-min: the longest limit below `limit_s` that ends when some span starts, or 0. */
static int64_t lower_limit_s(const pass *self, const job *leader, int64_t limit_s)
{
	int64_t best_s = 0;
	for (guint i = 0;
	     gap_us(self, i) >= 0 && (limit_s < 0 || gap_us(self, i) / SECOND_US < limit_s); i++)
		best_s = gap_us(self, i) / SECOND_US;
	bool may = leader->spec->time_min_s > 0 && best_s >= leader->spec->time_min_s &&
		   !leader->het_size;
	return may ? best_s : 0;
}

/* They are put off until some job could start, since on a full cluster none can. */
static void plan_starts(pass *self)
{
	FOR_ELEMENTS (planned_start *, each, self->planned_starts)
		planned_start_make(each);
}

static GPtrArray *place(pass *self, const candidate *leader, int64_t *limit_s)
{
	self->run->tries++;
	g_autoptr(GPtrArray) natural =
		placement_find(self->core, leader, self->timeline->present, &self->barred);
	if (!natural)
		return NULL;
	plan_starts(self);
	for (*limit_s = wanted_limit_s(self, leader); *limit_s;
	     *limit_s = lower_limit_s(self, leader->job, *limit_s)) {
		GPtrArray *found =
			place_aside(self, leader, natural, end_of(self, leader->job, *limit_s));
		if (found)
			return found;
	}
	return NULL;
}

/* What a job gets can be more than the least that it needs. If that passes a limit, a range of
 * nodes makes do with fewer. */
static GPtrArray *place_within_limits(pass *self, ranked_class *each, int64_t *limit_s)
{
	candidate tried = candidate_for(each);
	Shape narrowed = *tried.shape;
	Shape *asked = &narrowed;
	tried.shape = asked;
	GPtrArray *placement = NULL;
	while ((placement = place(self, &tried, limit_s))) {
		limit_violation found =
			quota_check_start(self->core, self->run->supposed, &tried, placement);
		each->refusal = found.reason;
		if (!found.reason)
			break;
		uint64_t nodes = ((const GArray *)placement->pdata[0])->len;
		g_clear_pointer(&placement, g_ptr_array_unref);
		if (!asked->max_nodes || nodes <= MAX(asked->min_nodes, 1) ||
		    found.most <= found.used)
			break;
		asked->max_nodes = (uint32_t)MAX(nodes * (found.most - found.used) / found.asked,
						 MAX(asked->min_nodes, 1));
	}
	return placement;
}

static void note_start(pass *self, const GPtrArray *placement)
{
	FOR_POINTERS (const GArray *, node_requests, placement) {
		FOR_NODE_REQUESTS (each, node_requests) {
			self->free_cpus -= MIN(self->free_cpus, each->tres.cpus);
			if (self->timeline->present->nodes[each->node].tres.cpus <= 0)
				bitset_add(&self->barred, each->node);
		}
	}
	self->run->started++;
}

/* A head may start in another of its partitions, and then needs nothing kept. */
static void drop_head(GArray *heads, const job *leader)
{
	for (guint i = heads->len; i-- > 0;) {
		if (g_array_index(heads, planned_start, i).head.job == leader)
			g_array_remove_index(heads, i);
	}
}

static bool try_to_start(pass *self, ranked_class *each, bool jumps_queue)
{
	job *leader = each->leader;
	candidate tried = candidate_for(each);
	decision made = { leader, &tried, .jumps_queue = jumps_queue };
	each->refusal = REASON_NONE;
	g_autoptr(GPtrArray) placement =
		self->free_cpus ? place_within_limits(self, each, &made.limit_s) : NULL;
	if (self->run->heads)
		each->job_class->refusal = each->refusal;
	if (!placement)
		return false;
	drop_head(self->planned_starts, leader);
	drop_head(self->license_heads, leader);
	made.placement = placement;
	self->run->start(self->run->context, &made);
	note_start(self, placement);
	return true;
}

static bool may_start(const pass *self, const ranked_class *each)
{
	candidate tried = candidate_for(each);
	return !job_obstacle(&tried) &&
	       !quota_check_start(self->core, self->run->supposed, &tried, NULL).reason;
}

static void make_license_head(pass *self, const ranked_class *each, bool are_free)
{
	const tres_vector *asked = job_licenses(each->leader);
	if (!asked->length || !tres_covers(&self->core->capacity.cluster, asked) ||
	    !bitset_count(class_usable_nodes(self->core, each->job_class)))
		return;
	uint32_t before = bitset_count(&self->covered_licenses);
	for (tres_id id = 0; id < asked->length; id++)
		bitset_add_range(&self->covered_licenses, id, asked->of[id] > 0);
	if (bitset_count(&self->covered_licenses) == before)
		return;
	planned_start kept = { self->core, self->timeline, candidate_for(each),
			       .has_licenses = are_free };
	planned_start_make_for_licenses(&kept);
	g_array_append_val(self->license_heads, kept);
}

static void make_head(pass *self, const ranked_class *each)
{
	const bitset *usable_nodes = class_usable_nodes(self->core, each->job_class);
	if (each->refusal || bitset_within(usable_nodes, &self->covered))
		return;
	bitset_add_all(&self->covered, usable_nodes);
	make_license_head(self, each, true);
	if (self->run->heads)
		g_array_append_val(self->run->heads, each->leader->id);
	if (self->core->policy->settings.backfill == BACKFILL_NONE ||
	    self->planned_starts->len == MOST_HEADS)
		bitset_add_all(&self->barred, usable_nodes);
	else
		g_array_append_val(self->planned_starts,
				   ((planned_start){ self->core, self->timeline,
						     candidate_for(each), each->job_class }));
}

/* Serving the job whose wait is the largest multiple of its time limit keeps slowdowns low. Alone,
 * that would spend each gap on short jobs until the long ones no longer fit, and then each of those
 * needs a gap of its own. So a job that only just fits goes before all others. */
static double urgency_of(const pass *self, const ranked_class *jobs)
{
	candidate tried = candidate_for(jobs);
	int64_t limit_s = job_full_limit_s(&tried);
	if (limit_s < 0)
		return -1;
	double limit_us = (double)limit_s * SECOND_US;
	for (guint i = 0; gap_us(self, i) >= 0; i++) {
		if (limit_us <= (double)gap_us(self, i) &&
		    limit_us > (double)gap_us(self, i) * LAST_CALL)
			return INFINITY;
	}
	return (double)MAX(self->timeline->now_us - job_eligible_us(jobs->leader), 0) / limit_us;
}

static void defer(pass *self, ranked_class *each)
{
	const job *leader = each->leader;
	/* Its least size was found in one of its partitions, and may not hold in another. */
	if (leader->resolved.least_cpus > self->free_cpus &&
	    leader->resolved.node_filter->option_count == 1 && !leader->resolved.shape->exclusive)
		return;
	plan_starts(self);
	each->urgency = urgency_of(self, each);
	each->favor =
		leader->spec->priority ? each->rank.priority - UINT32_MAX : each->job_class->base;
	heap_push(&self->deferred, each);
}

static bool is_covered(const pass *self, const candidate *leader)
{
	FOR_CANDIDATES (each, leader) {
		if (!bitset_within(each.pool, &self->covered))
			return false;
	}
	return true;
}

static void consider(pass *self, ranked_class *each)
{
	const partition *where = each->job_class->partition;
	if (!where->up || (bitset_within(&where->nodes, &self->barred) &&
			   bitset_within(&where->nodes, &self->covered))) {
		queue_iterator_skip_group(&self->queue_iterator);
		return;
	}
	if (!may_start(self, each))
		return;
	candidate tried = candidate_for(each);
	int64_t least_s = each->leader->spec->time_min_s;
	if (job_licenses(each->leader)->length &&
	    !has_licenses(
		    self, each->leader,
		    end_of(self, each->leader, least_s > 0 ? least_s : job_full_limit_s(&tried))))
		make_license_head(self, each, false);
	else if (is_covered(self, &tried))
		defer(self, each);
	else if (!try_to_start(self, each,
			       bitset_overlap(tried.pool, &self->covered) &&
				       self->planned_starts->len))
		make_head(self, each);
	else if (queue_iterator_refresh(&self->queue_iterator, each))
		heap_push(&self->queue_iterator.heap, each);
}

static void fill_gaps(pass *self)
{
	ranked_class each;
	while (self->free_cpus && heap_pop(&self->deferred, &each)) {
		if (queue_iterator_refresh(&self->queue_iterator, &each) &&
		    may_start(self, &each) && try_to_start(self, &each, true) &&
		    queue_iterator_refresh(&self->queue_iterator, &each))
			defer(self, &each);
	}
}

void backfill_run(backfill *run)
{
	core *state = run->core;
	const policy_settings *settings = &state->policy->settings;
	pass self = { run,
		      run->timeline,
		      state,
		      .deferred = { g_array_new(FALSE, FALSE, sizeof(ranked_class)),
				    settings->backfill == BACKFILL_URGENCY ? is_more_urgent
									   : class_ranks_before },
		      .planned_starts = g_array_sized_new(FALSE, FALSE, sizeof(planned_start), 1),
		      .license_heads = g_array_new(FALSE, FALSE, sizeof(planned_start)) };
	g_array_set_clear_func(self.license_heads, planned_start_clear);
	g_array_set_clear_func(self.planned_starts, planned_start_clear);
	uint32_t depth = MIN(settings->depth ? settings->depth : DEFAULT_DEPTH,
			     MAX(MOST_NODES_TRIED / MAX(state->nodes->len, 1), LEAST_DEPTH));
	if (run->heads)
		g_array_set_size(run->heads, 0);
	count_free(&self);
	queue_iterator_open(&self.queue_iterator, state, depth, run->sweep, run->first_of,
			    run->context);
	if (run->arrivals)
		queue_iterator_merge(&self.queue_iterator, run->arrivals);
	for (ranked_class each; queue_iterator_next(&self.queue_iterator, &each);)
		consider(&self, &each);
	fill_gaps(&self);

	run->examined += self.queue_iterator.examined;
	run->was_cut_short = self.queue_iterator.was_cut_short && self.free_cpus;
	queue_iterator_close(&self.queue_iterator);
	g_array_unref(self.deferred.items);
	g_array_unref(self.planned_starts);
	g_array_unref(self.license_heads);
	bitset_clear(&self.covered_licenses);
	bitset_clear(&self.barred);
	bitset_clear(&self.covered);
}
