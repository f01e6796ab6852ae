#include "core/select/placement.h"

#include "core/sched/policy_state.h"
#include "core/select/fit.h"

static const node_size *size_of(const core *self, uint32_t index)
{
	return &((const node *)self->nodes->pdata[index])->size;
}

static layout_node offer_of(const Shape *asked, const node_size *size, const free_resources *free)
{
	if (free->tres.cpus <= 0 || (asked->exclusive && free->tres.cpus < size->cpus))
		return (layout_node){ 0 };
	return fit_offer(asked, size, free);
}

static node_request make_node_request(const Shape *asked, const node_size *size,
				      const free_resources *free, const layout_node *chosen)
{
	node_request made = fit_node_request(asked, size, free, chosen);
	if (asked->exclusive) {
		made.tres.cpus = size->cpus;
		for (uint32_t i = 0; i < NODE_MAX_GRES; i++)
			made.tres.gres[i] = MAX(free->tres.gres[i], 0);
	}
	if (asked->has_memory_mb && !asked->memory_mb)
		made.tres.memory_mb = (int64_t)size->memory_mb;
	else if (asked->exclusive && asked->has_memory_mb && asked->memory_per_cpu)
		made.tres.memory_mb =
			(int64_t)MIN(asked->memory_mb * size->cpus, free_memory_mb(free));
	return made;
}

/* A word at a time, since a trace is replayed on one node that has all of its processors. */
static bitset pick_lowest(const node *where, uint32_t count)
{
	bitset picked = { 0 };
	bitset_add(&picked, where->size.cpus - 1);
	for (uint32_t i = 0; i < picked.word_count; i++) {
		uint64_t free = count ? ~bitset_word(&where->used.cpus, i) : 0;
		uint64_t rest = count >= 64 ? 0 : free;
		for (uint32_t k = 0; k < count && rest; k++)
			rest &= rest - 1;
		picked.words[i] = free & ~rest;
		count -= (uint32_t)__builtin_popcountll(picked.words[i]);
	}
	return picked;
}

resources placement_hold(const job *target, const node *where, const node_request *granted)
{
	const node_size *size = &where->size;
	return (resources){ size->sockets == 1 && size->threads_per_core == 1
				    ? pick_lowest(where, (uint32_t)granted->tres.cpus)
				    : fit_pick_cpus(target->resolved.shape, size, granted, NULL,
						    &where->used.cpus),
			    gpus_pick(size, granted->tres, NULL, &where->used.gpus),
			    (uint64_t)granted->tres.memory_mb };
}

static layout_goal goal_of(const candidate *target, uint32_t required)
{
	const Shape *asked = target->shape;
	const partition *where = target->partition;
	uint32_t most = asked->max_nodes ? asked->max_nodes : UINT32_MAX;
	layout_goal goal = fit_goal(asked, most);
	goal.least = MAX(MAX(MIN(asked->min_nodes, goal.most), required), MAX(where->min_nodes, 1));
	if (where->max_nodes)
		goal.most = MIN(goal.most, where->max_nodes);
	goal.wanted = asked->max_nodes || (asked->spread && asked->tasks) ? goal.most : goal.least;
	return goal;
}

typedef struct {
	const core *core;
	const candidate *job;
	const cluster_state *available;
	const bitset *pool, *barred;
	GArray *nodes; /* layout_node */
	layout_sum sum;
	bitset listed;
} search;

static layout_node offer_at(const search *state, uint32_t index)
{
	const free_resources *free = &state->available->nodes[index];
	if (free->tres.cpus <= 0 || (state->barred && bitset_has(state->barred, index)))
		return (layout_node){ 0 };
	layout_node offer = offer_of(state->job->shape, size_of(state->core, index), free);
	offer.index = index;
	return offer;
}

static void add_node(search *state, const layout_node *offer)
{
	g_array_append_vals(state->nodes, offer, 1);
	layout_add(&state->sum, offer);
}

static bool add_required(search *state)
{
	const GArray *required = state->job->required;
	for (guint i = 0; required && i < required->len; i++) {
		uint32_t index = g_array_index(required, uint32_t, i);
		if (bitset_has(&state->listed, index))
			continue;
		layout_node offer = offer_at(state, index);
		if (!offer.capacity || !bitset_has(state->pool, index))
			return false;
		bitset_add(&state->listed, index);
		add_node(state, &offer);
	}
	return true;
}

/* The nodes that a count in the constraint asks for are chosen first, and then count as named. */
static bool add_counted(search *state, const node_group *counted)
{
	uint32_t count = 0;
	FOR_MEMBERS (at, &state->listed)
		count += bitset_has(&counted->nodes, at);
	for (int at = -1;
	     count < counted->count &&
	     (at = bitset_next_outside(&counted->nodes, &state->listed, at + 1)) >= 0;) {
		layout_node offer = offer_at(state, (uint32_t)at);
		if (!offer.capacity || !bitset_has(state->pool, offer.index))
			continue;
		bitset_add(&state->listed, offer.index);
		add_node(state, &offer);
		count++;
	}
	return count >= counted->count;
}

/* Adds those of the job's nodes that are in `among`. Returns whether it has enough. */
static bool add_nodes(search *state, const layout_goal *goal, const bitset *among)
{
	/* A job that could run on one node is not split while a node has room for all of it. */
	bool seeks_one = goal->wanted == 1 && !state->listed.word_count;
	if (!seeks_one && layout_satisfied(goal, &state->sum))
		return true;
	for (int at = -1; (at = bitset_next_outside(among, state->barred, at + 1)) >= 0;) {
		layout_node offer = offer_at(state, (uint32_t)at);
		if (!offer.capacity || bitset_has(&state->listed, offer.index) ||
		    !bitset_has(state->pool, offer.index))
			continue;
		if (seeks_one && offer.capacity >= goal->tasks &&
		    offer.gpu_capacity >= goal->gpus) {
			g_array_set_size(state->nodes, 0);
			add_node(state, &offer);
			return true;
		}
		add_node(state, &offer);
		if (!seeks_one && layout_satisfied(goal, &state->sum))
			return true;
	}
	return false;
}

static bool choose_row(search *state, const layout_goal *goal)
{
	uint32_t first = UINT32_MAX;
	uint32_t last = 0;
	FOR_MEMBERS (at, &state->listed) {
		first = MIN(first, at);
		last = at;
	}
	g_array_set_size(state->nodes, 0);
	FOR_MEMBERS (at, state->pool) {
		layout_node offer = offer_at(state, at);
		if (offer.capacity)
			add_node(state, &offer);
	}
	return layout_choose_row(state->nodes, first, last, goal);
}

static bool choose_nodes(search *state)
{
	uint32_t required = state->nodes->len;
	layout_goal goal = goal_of(state->job, required);
	if (goal.least > goal.most)
		return false;
	if (state->job->shape->contiguous)
		return choose_row(state, &goal);
	GTree *weights = state->core->policy->by_weight;
	if (g_tree_nnodes(weights) <= 1)
		add_nodes(state, &goal, state->pool);
	/* Lighter nodes that will do are better than one heavier node. */
	for (GTreeNode *at = g_tree_nnodes(weights) > 1 ? g_tree_node_first(weights) : NULL;
	     at && !add_nodes(state, &goal, g_tree_node_value(at)) &&
	     !layout_satisfied(&goal, &state->sum);)
		at = g_tree_node_next(at);
	return layout_choose(state->nodes, required, &goal);
}

static bool deal_tasks(const candidate *target, GArray *nodes)
{
	const Shape *asked = target->shape;
	layout_deal_gpus(nodes, asked->gpus);
	if (asked->distribution == DISTRIBUTION_ARBITRARY && target->required)
		return layout_deal_as_listed(nodes, target->required);
	uint32_t tasks = fit_goal(asked, 0).tasks;
	if (tasks && (asked->exclusive || asked->overcommit || asked->spread || asked->gpus)) {
		layout_spread(nodes, tasks, 1);
	} else if (tasks) {
		layout_pack(nodes, tasks);
	} else {
		bool fill = asked->tasks_per_node || asked->tasks_per_socket ||
			    (asked->exclusive && !asked->overcommit);
		FOR_ELEMENTS (layout_node *, each, nodes)
			each->tasks = fill ? each->capacity : 1;
	}
	return true;
}

static GArray *find_within(const core *self, const candidate *target,
			   const cluster_state *available, const bitset *pool, const bitset *barred)
{
	const GArray *counts = target->constraint->counts;
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(layout_node));
	search state = { self, target, available, pool, barred, nodes };
	bool found = add_required(&state);
	for (guint i = 0; found && counts && i < counts->len; i++)
		found = add_counted(&state, &g_array_index(counts, node_group, i));
	found = found && choose_nodes(&state) && deal_tasks(target, nodes);
	bitset_clear(&state.listed);
	if (!found)
		return NULL;
	GArray *node_requests = g_array_sized_new(FALSE, FALSE, sizeof(node_request), nodes->len);
	FOR_ELEMENTS (const layout_node *, each, nodes) {
		node_request made = make_node_request(target->shape, size_of(self, each->index),
						      &available->nodes[each->index], each);
		g_array_append_val(node_requests, made);
	}
	return node_requests;
}

GArray *placement_find_one(const core *self, const candidate *target,
			   const cluster_state *available, const bitset *barred)
{
	if (!target->partition || tres_get(&available->cluster, TRES_CPU) <= 0)
		return NULL;
	const GArray *choices = target->constraint->choices;
	if (!choices || !choices->len)
		return find_within(self, target, available, target->pool, barred);
	GArray *node_requests = NULL;
	for (guint i = 0; !node_requests && i < choices->len; i++) {
		g_auto(bitset) pool = { 0 };
		bitset_add_all(&pool, target->pool);
		bitset_intersect(&pool, &g_array_index(choices, node_group, i).nodes);
		node_requests = find_within(self, target, available, &pool, barred);
	}
	return node_requests;
}

static int by_node(const void *a, const void *b)
{
	return (int)((const node_request *)a)->node - (int)((const node_request *)b)->node;
}

GArray *placement_merge(const GPtrArray *placement)
{
	if (placement->len == 1)
		return g_array_ref(placement->pdata[0]);
	GArray *merged = g_array_new(FALSE, FALSE, sizeof(node_request));
	FOR_POINTERS (const GArray *, each, placement)
		g_array_append_vals(merged, each->data, each->len);
	g_array_sort(merged, by_node);
	node_request *all = (node_request *)merged->data;
	guint last = 0;
	for (guint i = 1; i < merged->len; i++) {
		if (all[i].node == all[last].node)
			node_tres_add(&all[last].tres, &all[i].tres, 1);
		else
			all[++last] = all[i];
	}
	return g_array_set_size(merged, last + 1);
}

tres_vector placement_tres(const core *self, const GArray *node_requests)
{
	tres_vector sum = { 0 };
	tres_add(&sum, TRES_JOBS, 1);
	FOR_NODE_REQUESTS (each, node_requests)
		node_tres_sum(&sum, size_of(self, each->node), &each->tres);
	return sum;
}

static void add_requested(bitset *nodes, const GArray *node_requests)
{
	FOR_NODE_REQUESTS (each, node_requests)
		bitset_add(nodes, each->node);
}

bool placement_overlap(const GArray *some, const GArray *others)
{
	g_auto(bitset) nodes = { 0 };
	add_requested(&nodes, some);
	FOR_NODE_REQUESTS (each, others) {
		if (bitset_has(&nodes, each->node))
			return true;
	}
	return false;
}

static void free_node_requests(void *node_requests)
{
	if (node_requests)
		g_array_unref(node_requests);
}

/* Components with less choice go first: named nodes, then whole nodes or GPUs, then the rest. */
static int turn_of(const candidate *component)
{
	if (component->required)
		return 0;
	const Shape *asked = component->shape;
	return component->job->resolved.node_filter->is_restricted || asked->exclusive ||
			       gpus_are_asked(asked)
		       ? 1
		       : 2;
}

static bool place_components(const core *self, const candidate *leader,
			     const cluster_state *available, const bitset *barred, bool apart,
			     GPtrArray *found)
{
	g_auto(cluster_state) left = cluster_state_copy(available);
	g_auto(bitset) avoided = { 0 };
	if (barred)
		bitset_add_all(&avoided, barred);
	g_ptr_array_set_size(found, 0);
	g_ptr_array_set_size(found, (int)leader->job->het_size);
	for (int turn = 0; turn <= 2; turn++) {
		FOR_CANDIDATES (each, leader) {
			if (turn_of(&each) != turn)
				continue;
			GArray *node_requests = placement_find_one(self, &each, &left, &avoided);
			if (!node_requests)
				return false;
			found->pdata[each.job->het_offset] = node_requests;
			cluster_state_add(&left, node_requests, -1);
			if (apart)
				add_requested(&avoided, node_requests);
		}
	}
	return true;
}

GPtrArray *placement_find(const core *self, const candidate *leader, const cluster_state *available,
			  const bitset *barred)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(free_node_requests);
	bool fits = false;
	if (leader->job->het_size) {
		/* Components share a node only if they must. */
		fits = place_components(self, leader, available, barred, true, found) ||
		       place_components(self, leader, available, barred, false, found);
	} else {
		g_ptr_array_add(found, placement_find_one(self, leader, available, barred));
		fits = found->pdata[0];
	}
	return fits ? g_steal_pointer(&found) : NULL;
}

void placement_usable_nodes(const core *self, const candidate *leader, bitset *reach)
{
	const cluster_state *empty = &self->capacity;
	g_autoptr(GPtrArray) at_best =
		self->nodes->len ? placement_find(self, leader, empty, &self->unusable) : NULL;
	if (!at_best)
		return;
	FOR_CANDIDATES (each, leader) {
		const GArray *node_requests = at_best->pdata[each.job->het_offset];
		if (each.required && node_requests->len <= each.required->len) {
			add_requested(reach, node_requests);
			continue;
		}
		for (int at = -1;
		     (at = bitset_next_outside(each.pool, &self->unusable, at + 1)) >= 0;) {
			if (offer_of(each.shape, size_of(self, (uint32_t)at), &empty->nodes[at])
				    .capacity)
				bitset_add(reach, (uint32_t)at);
		}
	}
}

/* With its other nodes taking as little as they can. */
static node_tres most_of_component(const candidate *target, const node *where,
				   const free_resources *empty)
{
	const Shape *asked = target->shape;
	layout_goal goal = goal_of(target, 0);
	layout_node offer = offer_of(asked, &where->size, empty);
	if (!offer.capacity || !bitset_has(target->pool, where->index))
		return (node_tres){ 0 };
	uint32_t others = goal.least - 1;
	bool fills = asked->tasks_per_node || asked->tasks_per_socket;
	offer.tasks = goal.tasks ? CLAMP(goal.tasks - others, 1, offer.capacity)
				 : (fills ? offer.capacity : 1);
	offer.gpus = goal.gpus ? MIN(goal.gpus - others, offer.gpu_capacity) : 0;
	return make_node_request(asked, &where->size, empty, &offer).tres;
}

node_tres placement_most_on(const core *self, const candidate *leader, const node *where,
			    const node_tres *free)
{
	const free_resources *empty = &self->capacity.nodes[where->index];
	node_tres sum = { 0 };
	FOR_CANDIDATES (each, leader) {
		node_tres most = most_of_component(&each, where, empty);
		node_tres left = *free;
		node_tres_add(&left, &sum, -1);
		uint32_t count = gpus_count(&where->size, &most);
		node_tres gpus = gpus_choose(each.shape, &where->size, &left, count);
		if (gpus_count(&where->size, &gpus) == count)
			most = (node_tres){ .cpus = most.cpus, .memory_mb = most.memory_mb };
		else
			gpus = gpus_suitable(each.shape, &where->size, &empty->tres);
		node_tres_add(&sum, &most, 1);
		node_tres_add(&sum, &gpus, 1);
	}
	return sum;
}
