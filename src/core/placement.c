#include "core/placement.h"

#include "base/limits.h"
#include "base/number.h"
#include "core/layout.h"

static const node_size *size_of(const core *self, uint32_t index)
{
	return &((const node *)self->nodes->pdata[index])->size;
}

bool placement_needs_cores(const shape *asked, const node_size *size)
{
	return asked->threads_per_core && asked->threads_per_core < size->threads_per_core;
}

uint32_t placement_cpus(const shape *asked, const node_size *size, uint32_t tasks)
{
	uint32_t cpus = (asked->overcommit ? 1 : tasks) * MAX(asked->cpus_per_task, 1);
	if (!placement_needs_cores(asked, size))
		return cpus;
	return (uint32_t)divide_up(cpus, asked->threads_per_core) * size->threads_per_core;
}

uint32_t placement_tasks(const shape *asked, const node_size *size, uint32_t cpus, uint32_t cores)
{
	if (asked->threads_per_core > size->threads_per_core)
		return 0;
	if (placement_needs_cores(asked, size))
		cpus = MIN(cores, cpus / size->threads_per_core) * asked->threads_per_core;
	uint32_t tasks = cpus / MAX(asked->cpus_per_task, 1);
	if (tasks && asked->overcommit)
		tasks = NODE_MAX_TASKS;
	tasks = MIN(tasks, NODE_MAX_TASKS);
	if (!asked->tasks_per_node)
		return tasks;
	/* Beside a task count, tasks_per_node is only an upper bound. */
	uint32_t needed = asked->tasks_per_node;
	if (asked->tasks)
		needed = MIN(needed, (uint32_t)divide_up(asked->tasks, MAX(asked->min_nodes, 1)));
	return tasks < needed ? 0 : MIN(tasks, asked->tasks_per_node);
}

static bool core_is_free(const node_size *size, uint32_t first, const bitset *pool,
			 const bitset *busy)
{
	for (uint32_t cpu = first; cpu < first + size->threads_per_core; cpu++) {
		if ((pool && !bitset_has(pool, cpu)) || (busy && bitset_has(busy, cpu)))
			return false;
	}
	return true;
}

uint32_t placement_count_cores(const node_size *size, const bitset *pool, const bitset *busy)
{
	uint32_t count = 0;
	for (uint32_t first = 0; first < size->cpus; first += size->threads_per_core)
		count += core_is_free(size, first, pool, busy);
	return count;
}

void placement_pick_cpus(const shape *asked, const node_size *size, bitset *set, const bitset *pool,
			 const bitset *busy, uint32_t count)
{
	uint32_t threads = size->threads_per_core;
	bool whole_cores = placement_needs_cores(asked, size);
	for (uint32_t first = 0; whole_cores && first < size->cpus && count >= threads;
	     first += threads) {
		if (core_is_free(size, first, pool, busy)) {
			bitset_add_range(set, first, threads);
			count -= threads;
		}
	}
	bitset_pick(set, pool, busy, count);
}

void placement_deal_cpus(const shape *asked, const node_size *size, bitset *set, const bitset *pool,
			 const bitset *busy, uint32_t tasks)
{
	uint32_t width = size->cpus / size->sockets;
	uint32_t task_cpus = placement_cpus(asked, size, 1);
	g_autofree bitset *vacant = g_new0(bitset, size->sockets);
	for (int cpu = -1; (cpu = bitset_next(pool, cpu + 1)) >= 0;) {
		if (!busy || !bitset_has(busy, (uint32_t)cpu))
			bitset_add(&vacant[MIN((uint32_t)cpu / width, size->sockets - 1)],
				   (uint32_t)cpu);
	}
	for (uint32_t turn = 0, full = 0; tasks && full < size->sockets; turn++) {
		bitset *own = &vacant[turn % size->sockets];
		uint32_t cpus =
			placement_needs_cores(asked, size)
				? placement_count_cores(size, own, NULL) * size->threads_per_core
				: bitset_count(own);
		if (cpus < task_cpus) {
			full++;
			continue;
		}
		placement_pick_cpus(asked, size, set, own, NULL, task_cpus);
		bitset_remove_all(own, set);
		full = 0;
		tasks--;
	}
	for (uint32_t i = 0; i < size->sockets; i++)
		bitset_clear(&vacant[i]);
}

/* How many of a job's tasks a node could take. */
static uint32_t capacity(const shape *asked, const node_size *size, const room *free)
{
	if (free->gpus < asked->gpus_per_node || (asked->exclusive && free->cpus < size->cpus))
		return 0;
	uint32_t cpus = free->cpus;
	if (asked->has_memory && asked->memory_per_cpu && asked->memory_mb)
		cpus = (uint32_t)MIN(cpus, free->memory_mb / asked->memory_mb);
	else if (asked->has_memory &&
		 free->memory_mb < (asked->memory_mb ? asked->memory_mb : size->memory_mb))
		return 0;
	return placement_tasks(asked, size, cpus, free->whole_cores);
}

static claim make_claim(const shape *asked, const node_size *size, const layout_node *chosen)
{
	claim made = { .node = chosen->index, .tasks = chosen->tasks };
	made.cpus = asked->exclusive ? size->cpus : placement_cpus(asked, size, chosen->tasks);
	made.gpus = asked->exclusive ? size->gpus : asked->gpus_per_node;
	if (asked->has_memory) {
		uint64_t wanted_mb = asked->memory_mb * (asked->memory_per_cpu ? made.cpus : 1);
		made.memory_mb = wanted_mb ? MIN(wanted_mb, size->memory_mb) : size->memory_mb;
	}
	return made;
}

static layout_goal goal_of(const shape *asked, uint32_t required)
{
	layout_goal goal = { .tasks = asked->tasks };
	goal.most = MIN(asked->max_nodes ? asked->max_nodes : UINT32_MAX,
			asked->tasks ? asked->tasks : UINT32_MAX);
	goal.least = MAX(MAX(MIN(asked->min_nodes, goal.most), required), 1);
	goal.wanted = asked->max_nodes ? goal.most : goal.least;
	return goal;
}

typedef struct {
	const core *core;
	const job *job;
	const room *rooms;
	const bitset *barred;
	GArray *nodes; /* layout_node */
	uint64_t capacity;
	bitset listed;
} search;

static uint32_t capacity_at(const search *state, uint32_t index)
{
	if (state->barred && bitset_has(state->barred, index))
		return 0;
	return capacity(&state->job->shape, size_of(state->core, index), &state->rooms[index]);
}

static void add_node(search *state, uint32_t index, uint32_t tasks)
{
	g_array_append_val(state->nodes, ((layout_node){ .index = index, .capacity = tasks }));
	state->capacity += tasks;
}

static bool add_required(search *state)
{
	const GArray *required = state->job->required;
	for (guint i = 0; required && i < required->len; i++) {
		uint32_t index = g_array_index(required, uint32_t, i);
		if (bitset_has(&state->listed, index))
			continue;
		uint32_t tasks = capacity_at(state, index);
		if (!tasks)
			return false;
		bitset_add(&state->listed, index);
		add_node(state, index, tasks);
	}
	return true;
}

static void add_candidates(search *state, const layout_goal *goal)
{
	const job *target = state->job;
	const bitset *pool = target->eligible ? target->eligible : &target->partition->nodes;
	/* A job that could run on one node is not split while a node has room for all of it. */
	bool seeks_one = goal->wanted == 1 && state->nodes->len == 0;
	for (int at = -1; (at = bitset_next(pool, at + 1)) >= 0;) {
		if (!seeks_one && layout_satisfied(goal, state->nodes->len, state->capacity))
			return;
		uint32_t index = (uint32_t)at;
		uint32_t tasks = bitset_has(&state->listed, index) ? 0 : capacity_at(state, index);
		if (seeks_one && tasks >= MAX(goal->tasks, 1)) {
			g_array_set_size(state->nodes, 0);
			add_node(state, index, tasks);
			return;
		}
		if (tasks)
			add_node(state, index, tasks);
	}
}

static int compare_node_index(const void *index, const void *each)
{
	uint32_t left = *(const uint32_t *)index;
	uint32_t right = ((const layout_node *)each)->index;
	return (left > right) - (left < right);
}

/* The node list names a node once for each task. */
static bool deal_as_listed(GArray *nodes, const GArray *listed)
{
	for (guint i = 0; i < listed->len; i++) {
		layout_node *each = bsearch(&g_array_index(listed, uint32_t, i), nodes->data,
					    nodes->len, sizeof(layout_node), compare_node_index);
		if (!each || ++each->tasks > each->capacity)
			return false;
	}
	return true;
}

static bool deal_tasks(const job *target, GArray *nodes)
{
	const shape *asked = &target->shape;
	if (asked->distribution == DISTRIBUTION_ARBITRARY && target->required)
		return deal_as_listed(nodes, target->required);
	if (asked->tasks && (asked->exclusive || asked->overcommit)) {
		layout_spread(nodes, asked->tasks, 1);
	} else if (asked->tasks) {
		layout_pack(nodes, asked->tasks);
	} else {
		bool fill = asked->tasks_per_node || (asked->exclusive && !asked->overcommit);
		for (guint i = 0; i < nodes->len; i++) {
			layout_node *each = &g_array_index(nodes, layout_node, i);
			each->tasks = fill ? each->capacity : 1;
		}
	}
	return true;
}

GArray *placement_find_one(const core *self, const job *target, const room *rooms,
			   const bitset *barred)
{
	if (!target->partition)
		return NULL;
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(layout_node));
	search state = { self, target, rooms, barred, nodes };
	bool found = add_required(&state);
	if (found) {
		uint32_t required = nodes->len;
		layout_goal goal = goal_of(&target->shape, required);
		add_candidates(&state, &goal);
		found = layout_choose(nodes, required, &goal) && deal_tasks(target, nodes);
	}
	bitset_clear(&state.listed);
	if (!found)
		return NULL;
	GArray *claims = g_array_sized_new(FALSE, FALSE, sizeof(claim), nodes->len);
	for (guint i = 0; i < nodes->len; i++) {
		const layout_node *each = &g_array_index(nodes, layout_node, i);
		claim made = make_claim(&target->shape, size_of(self, each->index), each);
		g_array_append_val(claims, made);
	}
	return claims;
}

void placement_take(const core *self, room *rooms, const GArray *claims)
{
	for (guint i = 0; i < claims->len; i++) {
		const claim *each = &g_array_index(claims, claim, i);
		room *free = &rooms[each->node];
		uint32_t cores = (uint32_t)divide_up(each->cpus,
						     size_of(self, each->node)->threads_per_core);
		free->cpus -= each->cpus;
		free->whole_cores -= MIN(cores, free->whole_cores);
		free->gpus -= each->gpus;
		free->memory_mb -= each->memory_mb;
	}
}

void placement_give_back(const core *self, room *rooms, const GArray *claims)
{
	for (guint i = 0; i < claims->len; i++) {
		const claim *each = &g_array_index(claims, claim, i);
		room *free = &rooms[each->node];
		free->cpus += each->cpus;
		free->whole_cores = free->cpus / size_of(self, each->node)->threads_per_core;
		free->gpus += each->gpus;
		free->memory_mb += each->memory_mb;
	}
}

static void add_claimed(bitset *nodes, const GArray *claims)
{
	for (guint i = 0; i < claims->len; i++)
		bitset_add(nodes, g_array_index(claims, claim, i).node);
}

static void free_claims(void *claims)
{
	if (claims)
		g_array_unref(claims);
}

/* Components with less choice go first: named nodes, then whole nodes or GPUs, then the rest. */
static int turn_of(const job *component)
{
	if (component->required)
		return 0;
	const shape *asked = &component->shape;
	return component->eligible || asked->exclusive || asked->gpus_per_node ? 1 : 2;
}

static bool place_components(const core *self, const job *leader, const room *rooms,
			     const bitset *barred, bool apart, GPtrArray *found)
{
	g_autofree room *left = g_memdup2(rooms, self->nodes->len * sizeof(room));
	g_auto(bitset) avoided = { 0 };
	if (barred)
		bitset_add_all(&avoided, barred);
	g_ptr_array_set_size(found, 0);
	g_ptr_array_set_size(found, (int)leader->het_size);
	for (int turn = 0; turn <= 2; turn++) {
		FOR_COMPONENTS (each, leader) {
			if (turn_of(each) != turn)
				continue;
			GArray *claims = placement_find_one(self, each, left, &avoided);
			if (!claims)
				return false;
			found->pdata[each->het_offset] = claims;
			placement_take(self, left, claims);
			if (apart)
				add_claimed(&avoided, claims);
		}
	}
	return true;
}

GPtrArray *placement_find(const core *self, const job *leader, const room *rooms,
			  const bitset *barred)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(free_claims);
	bool fits = false;
	if (leader->het_size) {
		/* Components share a node only if they must. */
		fits = place_components(self, leader, rooms, barred, true, found) ||
		       place_components(self, leader, rooms, barred, false, found);
	} else {
		g_ptr_array_add(found, placement_find_one(self, leader, rooms, barred));
		fits = found->pdata[0];
	}
	return fits ? g_steal_pointer(&found) : NULL;
}

bool placement_reserve(const core *self, const job *leader, bitset *barred)
{
	const room *empty = (const room *)self->capacities->data;
	g_autoptr(GPtrArray) at_best = placement_find(self, leader, empty, &self->unusable);
	if (!at_best)
		return false;
	FOR_COMPONENTS (each, leader) {
		const GArray *claims = at_best->pdata[each->het_offset];
		if (each->required && claims->len <= each->required->len)
			add_claimed(barred, claims);
		else
			bitset_add_all(barred,
				       each->eligible ? each->eligible : &each->partition->nodes);
	}
	return true;
}
