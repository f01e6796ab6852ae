#include "core/sched/planned_start.h"

#include "core/job/time_limit.h"
#include "core/select/placement.h"

int64_t job_length_s(const job *leader, int64_t limit_s)
{
	for (const job *each = leader->next_component; each && limit_s > 0;
	     each = each->next_component) {
		candidate component = candidate_of(each, 0);
		int64_t own_s = job_full_limit_s(&component);
		limit_s = own_s < 0 ? own_s : MAX(limit_s, own_s);
	}
	return limit_s;
}

typedef struct {
	const planned_start *of;
	GArray *nodes; /* the last that were found */
} attempt;

static bool place_head(void *context, const cluster_state *free)
{
	attempt *self = context;
	const core *state = self->of->core;
	g_autoptr(GPtrArray) placement =
		placement_find(state, &self->of->head, free, &state->unusable);
	if (!placement)
		return false;
	g_clear_pointer(&self->nodes, g_array_unref);
	self->nodes = placement_merge(placement);
	return true;
}

/* The least that comes free when any job ends that holds one kind of thing on a node. */
typedef struct {
	int64_t cpus, memory_mb;
	bool is_set;
} refund;

/* The first two slots of a node's vector, and all the others together. */
#define KINDS 3U
#define KIND_OF(slot) MIN(slot, KINDS - 1)

static void note_refund(refund *of_node, const node_tres *held)
{
	for (uint32_t slot = 0; slot < NODE_TRES_SLOTS; slot++) {
		refund *least = &of_node[KIND_OF(slot)];
		if (held->of[slot])
			*least =
				(refund){ least->is_set ? MIN(least->cpus, held->cpus) : held->cpus,
					  least->is_set ? MIN(least->memory_mb, held->memory_mb)
							: held->memory_mb,
					  true };
	}
}

/* For each thing that the head lacks on a node, some job that holds it has to end, and that frees
 * its CPUs and memory too. Only the rest of the head's needs has to be kept from what is free now.
 */
static node_tres to_keep(const node_tres *free, node_tres needs, const refund *of_node)
{
	node_tres certain = { 0 };
	for (uint32_t slot = 0; slot < NODE_TRES_SLOTS; slot++) {
		if (free->of[slot] >= needs.of[slot])
			continue;
		certain.cpus = MAX(certain.cpus, of_node[KIND_OF(slot)].cpus);
		certain.memory_mb = MAX(certain.memory_mb, of_node[KIND_OF(slot)].memory_mb);
	}
	for (uint32_t slot = 0; slot < NODE_TRES_SLOTS; slot++)
		needs.of[slot] = MAX(needs.of[slot] - certain.of[slot], 0);
	return needs;
}

static GArray *keep_everywhere(const planned_start *self)
{
	const cluster_state *present = self->timeline->present;
	g_autofree refund *refunds = g_new0(refund, (size_t)present->node_count * KINDS);
	FOR_SPANS (span, self->timeline) {
		FOR_NODE_REQUESTS (held, span->nodes) {
			if (span->start_us == SPAN_BEGUN &&
			    present->nodes[held->node].tres.cpus > 0)
				note_refund(&refunds[(size_t)held->node * KINDS], &held->tres);
		}
	}
	GArray *kept = g_array_new(FALSE, FALSE, sizeof(node_request));
	const bitset *usable_nodes = class_usable_nodes(self->core, self->job_class);
	FOR_MEMBERS (at, usable_nodes) {
		const node_tres *free = &present->nodes[at].tres;
		if (free->cpus <= 0)
			continue;
		node_tres needs = placement_most_on(self->core, &self->head,
						    self->core->nodes->pdata[at], free);
		node_request each = { at,
				      .tres = to_keep(free, needs, &refunds[(size_t)at * KINDS]) };
		g_array_append_val(kept, each);
	}
	return kept;
}

timeline_span planned_start_find(const planned_start *self)
{
	attempt found = { self };
	int64_t length_s = job_length_s(self->head.job, job_full_limit_s(&self->head));
	int64_t start_us = timeline_first_fit(self->timeline, length_s, place_head, &found);
	if (start_us != TIME_NEVER)
		return (timeline_span){ start_us, time_limit_end_us(start_us, length_s),
					found.nodes };
	g_clear_pointer(&found.nodes, g_array_unref);
	return (timeline_span){ TIME_NEVER, TIME_NEVER, keep_everywhere(self) };
}

void planned_start_make(planned_start *self)
{
	if (self->span)
		return;
	timeline_span found = planned_start_find(self);
	self->span = timeline_add(self->timeline, found);
	g_array_unref(found.nodes);
}

static bool has_licenses(void *head, const cluster_state *free)
{
	return tres_covers(&free->cluster, job_licenses(((const candidate *)head)->job));
}

/* If nobody knows when they will be free, each is kept as it comes back. */
void planned_start_make_for_licenses(planned_start *self)
{
	timeline_span span = { self->timeline->now_us, TIME_NEVER,
			       .cluster = job_licenses(self->head.job) };
	int64_t length_s = job_length_s(self->head.job, job_full_limit_s(&self->head));
	bool waits = !self->has_licenses && self->core->policy->settings.backfill != BACKFILL_NONE;
	int64_t start_us =
		waits ? timeline_first_fit(self->timeline, length_s, has_licenses, &self->head)
		      : TIME_NEVER;
	if (start_us != TIME_NEVER)
		span = (timeline_span){ start_us, time_limit_end_us(start_us, length_s),
					.cluster = span.cluster };
	self->span = timeline_add(self->timeline, span);
}

void planned_start_clear(void *data)
{
	planned_start *self = data;
	if (self->span)
		timeline_remove(self->timeline, g_steal_pointer(&self->span));
}

bool planned_start_move(planned_start *self, const timeline_span *beside)
{
	if (self->span->start_us == TIME_NEVER)
		return false;
	attempt found = { self, g_array_ref(self->span->nodes) };
	timeline_change_nodes(self->timeline, self->span, NULL);
	timeline_span *supposed =
		timeline_add(self->timeline, (timeline_span){ self->timeline->now_us,
							      beside->end_us, beside->nodes });
	bool fits = timeline_fits_during(self->timeline, self->span, place_head, &found);
	timeline_remove(self->timeline, supposed);
	timeline_change_nodes(self->timeline, self->span, found.nodes);
	g_array_unref(found.nodes);
	return fits;
}
