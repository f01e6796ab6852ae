#include "core/sched/planned_start.h"

#include "core/select/placement.h"

static free_resources *copy_available(const cluster_state *where, const free_resources *available)
{
	return g_memdup2(available, where->core->nodes->len * sizeof(free_resources));
}

static void take_all(const cluster_state *where, free_resources *available,
		     const GPtrArray *placement)
{
	for (guint i = 0; i < placement->len; i++)
		placement_take(where->core, available, placement->pdata[i]);
}

static void set_spare(planned_start *self, const cluster_state *where, free_resources *spare)
{
	g_free(self->spare);
	self->spare = spare;
	self->spare_cpus = 0;
	for (guint i = 0; i < where->core->nodes->len; i++)
		self->spare_cpus += spare[i].cpus;
}

/* If the head fits in `available`, what it leaves of them becomes the spare resources. */
static bool place_head(planned_start *self, const cluster_state *where,
		       const free_resources *available)
{
	g_autoptr(GPtrArray) placement =
		placement_find(where->core, &self->head, available, &where->core->unusable);
	if (!placement)
		return false;
	free_resources *spare = copy_available(where, available);
	take_all(where, spare, placement);
	set_spare(self, where, spare);
	return true;
}

static int64_t end_at(const cluster_state *where, GSequenceIter *place)
{
	if (g_sequence_iter_is_end(place))
		return TIME_NEVER;
	return MAX(((const holder *)g_sequence_get(place))->end_us, where->now_us);
}

/* Ends the holders of the next `moments` distinct times, and gives the last of those times. */
static int64_t pass_moments(const cluster_state *where, free_resources *available,
			    GSequenceIter **place, uint32_t moments)
{
	int64_t reached_us = TIME_NEVER;
	for (; moments > 0 && end_at(where, *place) != TIME_NEVER; moments--) {
		reached_us = end_at(where, *place);
		for (; end_at(where, *place) == reached_us; *place = g_sequence_iter_next(*place))
			holder_give_back(where->core, available, g_sequence_get(*place));
	}
	return reached_us;
}

/* Strides that double and then halve find the first moment at which the head fits with few tries,
 * however many jobs run. `before` is always a moment at which it does not. */
static void find_start(planned_start *self, const cluster_state *where)
{
	g_autofree free_resources *before = copy_available(where, where->available);
	if (place_head(self, where, before)) {
		self->start_us = where->now_us;
		self->then = g_steal_pointer(&before);
		return;
	}
	GSequenceIter *from = g_sequence_get_begin_iter(where->holders);
	for (uint32_t stride = 1; stride > 0;) {
		g_autofree free_resources *trial = copy_available(where, before);
		GSequenceIter *to = from;
		int64_t reached_us = pass_moments(where, trial, &to, stride);
		if (reached_us >= self->start_us && stride == 1)
			return;
		bool is_early = reached_us < self->start_us;
		if (is_early && !place_head(self, where, trial)) {
			g_free(before);
			before = g_steal_pointer(&trial);
			from = to;
			stride = self->then ? MAX(stride / 2, 1) : stride * 2;
			continue;
		}
		if (is_early) {
			g_free(self->then);
			self->then = g_steal_pointer(&trial);
			self->start_us = reached_us;
		}
		stride /= 2;
	}
}

/* The least that comes free when any job ends that holds one kind of thing on a node. */
typedef struct {
	uint32_t cpus;
	uint64_t memory_mb;
	bool is_set;
} refund;

enum {
	BY_CPUS,
	BY_MEMORY,
	BY_GPUS,
	BY_KINDS
};

static void note_refund(refund *of_node, const node_request *held)
{
	bool holds[BY_KINDS] = { held->cpus, held->memory_mb, held->gpus };
	for (int kind = 0; kind < BY_KINDS; kind++) {
		refund *least = &of_node[kind];
		if (!holds[kind])
			continue;
		*least = (refund){ least->is_set ? MIN(least->cpus, held->cpus) : held->cpus,
				   least->is_set ? MIN(least->memory_mb, held->memory_mb)
						 : held->memory_mb,
				   true };
	}
}

static void note_refunds(void *data, void *context)
{
	const holder *each = data;
	refund(*refunds)[BY_KINDS] = context;
	guint count = each->node_requests ? each->node_requests->len : each->job->share_count;
	for (guint i = 0; i < count; i++) {
		node_request held = each->node_requests
					    ? g_array_index(each->node_requests, node_request, i)
					    : placement_request_of(&each->job->shares[i]);
		if (each->node_requests || !each->job->shares[i].released)
			note_refund(refunds[held.node], &held);
	}
}

/* For each thing that the head lacks on a node, some holder of it has to end, and that frees its
 * CPUs and memory too. Only the rest of the head's needs has to be kept from what is free now. */
static void keep_needs(free_resources *spare, const node_size *size, node_request needs,
		       const refund *of_node)
{
	uint32_t gpus = gpus_count(needs.gpus);
	bool lacks[BY_KINDS] = { spare->cpus < needs.cpus, spare->memory_mb < needs.memory_mb,
				 gpus_count(spare->gpus & needs.gpus) < gpus };
	refund certain = { 0 };
	for (int kind = 0; kind < BY_KINDS; kind++) {
		certain.cpus = MAX(certain.cpus, lacks[kind] ? of_node[kind].cpus : 0);
		certain.memory_mb =
			MAX(certain.memory_mb, lacks[kind] ? of_node[kind].memory_mb : 0);
	}
	needs.cpus -= MIN(needs.cpus, certain.cpus);
	needs.memory_mb -= MIN(needs.memory_mb, certain.memory_mb);
	free_resources_take(spare, size, &needs);
}

static void keep_everywhere(planned_start *self, const cluster_state *where)
{
	core *state = where->core;
	g_autofree refund *all = g_new0(refund, (size_t)state->nodes->len * BY_KINDS);
	g_sequence_foreach(where->holders, note_refunds, all);
	free_resources *spare = copy_available(where, where->available);
	const bitset *usable_nodes = class_usable_nodes(state, self->job_class);
	for (int at = -1; (at = bitset_next(usable_nodes, at + 1)) >= 0;) {
		const node *each = state->nodes->pdata[at];
		if (spare[at].cpus)
			keep_needs(&spare[at], &each->size,
				   placement_most_on(state, &self->head, each, &spare[at]),
				   &all[(size_t)at * BY_KINDS]);
	}
	set_spare(self, where, spare);
}

void planned_start_make(planned_start *self, const cluster_state *where)
{
	self->start_us = TIME_NEVER;
	find_start(self, where);
	if (!self->then)
		keep_everywhere(self, where);
}

void planned_start_clear(void *self)
{
	g_free(((planned_start *)self)->then);
	g_free(((planned_start *)self)->spare);
}

static bool has_room(const free_resources *available, const GArray *node_requests)
{
	for (guint i = 0; i < node_requests->len; i++) {
		const node_request *each = &g_array_index(node_requests, node_request, i);
		if (!free_resources_have(&available[each->node], each))
			return false;
	}
	return true;
}

bool planned_start_allows(planned_start *self, const cluster_state *where,
			  const GPtrArray *placement, bool may_move)
{
	if (!may_move)
		return placement->len == 1 && has_room(self->spare, placement->pdata[0]);
	if (!self->then)
		return false;
	g_autofree free_resources *left = copy_available(where, self->then);
	take_all(where, left, placement);
	if (!place_head(self, where, left))
		return false;
	/* The placement is taken from the spare resources when it starts, not before. */
	for (guint i = 0; i < placement->len; i++)
		placement_give_back(where->core, self->spare, placement->pdata[i]);
	set_spare(self, where, g_steal_pointer(&self->spare));
	return true;
}

void planned_start_take(planned_start *self, const cluster_state *where, const GPtrArray *placement)
{
	take_all(where, self->spare, placement);
	if (self->then)
		take_all(where, self->then, placement);
	for (guint i = 0; i < placement->len; i++) {
		uint64_t cpus = quota_of_requests(placement->pdata[i]).of[TRES_CPU];
		self->spare_cpus -= MIN(self->spare_cpus, cpus);
	}
}
