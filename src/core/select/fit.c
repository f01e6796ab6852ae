#include "core/select/fit.h"

#include "base/number.h"

static uint32_t usable_threads(const Shape *asked, const node_size *size)
{
	return asked->threads_per_core ? MIN(asked->threads_per_core, size->threads_per_core)
				       : size->threads_per_core;
}

/* Tasks that may leave threads unused take whole cores. */
static bool needs_cores(const Shape *asked, const node_size *size)
{
	return size->threads_per_core > 1 &&
	       (asked->tasks_per_core || usable_threads(asked, size) < size->threads_per_core);
}

/* So many tasks take so many CPUs, and fewer take no less. */
typedef struct {
	uint32_t tasks, cpus;
} core_unit;

static core_unit core_unit_of(const Shape *asked, const node_size *size)
{
	uint32_t width = MAX(asked->cpus_per_task, 1);
	uint32_t threads = usable_threads(asked, size);
	return (core_unit){ CLAMP(threads / width, 1, asked->tasks_per_core),
			    (uint32_t)divide_up(width, threads) * size->threads_per_core };
}

static uint32_t cpus_for(const Shape *asked, const node_size *size, uint32_t tasks)
{
	tasks = asked->overcommit ? MIN(tasks, 1) : tasks;
	uint32_t cpus = tasks * MAX(asked->cpus_per_task, 1);
	if (!needs_cores(asked, size))
		return cpus;
	if (!asked->tasks_per_core)
		return (uint32_t)divide_up(cpus, usable_threads(asked, size)) *
		       size->threads_per_core;
	core_unit unit = core_unit_of(asked, size);
	return (uint32_t)divide_up(tasks, unit.tasks) * unit.cpus;
}

/* Where cores are needed, `cpus` are those of whole cores. */
static uint32_t tasks_in(const Shape *asked, const node_size *size, uint32_t cpus)
{
	if (!needs_cores(asked, size))
		return asked->cpus_per_task > 1 ? cpus / asked->cpus_per_task : cpus;
	if (!asked->tasks_per_core)
		return cpus / size->threads_per_core * usable_threads(asked, size) /
		       MAX(asked->cpus_per_task, 1);
	core_unit unit = core_unit_of(asked, size);
	return cpus / unit.cpus * unit.tasks;
}

static uint32_t tasks_in_socket(const Shape *asked, const node_size *size, uint32_t cores)
{
	return MIN(tasks_in(asked, size, cores * size->threads_per_core), asked->tasks_per_socket);
}

/* Exact for two sockets. Of more, all but one count as having as little as the fullest. */
static uint32_t tasks_in_sockets(const Shape *asked, const node_size *size,
				 const free_resources *free)
{
	if (asked->overcommit)
		return asked->tasks_per_socket * size->sockets;
	free_cores cores = free_resources_cores(free, size);
	return tasks_in_socket(asked, size, cores.most_in_socket) +
	       tasks_in_socket(asked, size, cores.fewest_in_socket) * (size->sockets - 1);
}

static bool has_layout(const Shape *asked, const node_size *size)
{
	return size->sockets >= asked->min_sockets &&
	       size->threads_per_core >= asked->threads_per_core &&
	       size->cpus >= asked->min_cores_per_socket * size->sockets * size->threads_per_core;
}

/* The CPUs that a request could have, with the memory that goes with them. */
static uint32_t usable_cpus(const Shape *asked, const node_size *size, const free_resources *free)
{
	uint32_t cpus = (uint32_t)MAX(free->tres.cpus, 0);
	if (asked->has_memory_mb && asked->memory_per_cpu && asked->memory_mb)
		cpus = (uint32_t)MIN(cpus, free_memory_mb(free) / asked->memory_mb);
	else if (asked->has_memory_mb &&
		 free_memory_mb(free) < (asked->memory_mb ? asked->memory_mb : size->memory_mb))
		return 0;
	if (!needs_cores(asked, size))
		return cpus;
	return MIN(free_resources_cores(free, size).whole, cpus / size->threads_per_core) *
	       size->threads_per_core;
}

/* The same for GPUs, with their CPUs and memory. */
static uint32_t usable_gpus(const Shape *asked, const node_size *size, const free_resources *free,
			    uint32_t cpus)
{
	uint32_t gpus = gpus_count_suitable(asked, size, &free->tres);
	if (asked->cpus_per_gpu)
		gpus = MIN(gpus, cpus / MAX(size->threads_per_core, 1) *
					 usable_threads(asked, size) / asked->cpus_per_gpu);
	if (asked->memory_per_gpu_mb)
		gpus = (uint32_t)MIN(gpus, free_memory_mb(free) / asked->memory_per_gpu_mb);
	if (!asked->gpus_per_node)
		return gpus;
	return gpus < asked->gpus_per_node ? 0 : asked->gpus_per_node;
}

static uint32_t tasks_for_gpus(const Shape *asked, uint32_t gpus)
{
	if (asked->gpus_per_task)
		return gpus / asked->gpus_per_task;
	return gpus * (asked->tasks_per_gpu ? asked->tasks_per_gpu : NODE_MAX_TASKS);
}

layout_node fit_offer(const Shape *asked, const node_size *size, const free_resources *free)
{
	layout_node offer = { 0 };
	uint32_t cpus = usable_cpus(asked, size, free);
	if (!cpus || cpus < asked->min_cpus || !has_layout(asked, size))
		return offer;
	uint32_t tasks = tasks_in(asked, size, cpus);
	tasks = tasks && asked->overcommit ? NODE_MAX_TASKS : MIN(tasks, NODE_MAX_TASKS);
	if (asked->tasks_per_socket)
		tasks = MIN(tasks, tasks_in_sockets(asked, size, free));
	if (gpus_are_asked(asked)) {
		offer.gpu_capacity = usable_gpus(asked, size, free, cpus);
		tasks = MIN(tasks, tasks_for_gpus(asked, offer.gpu_capacity));
	}
	if (!asked->tasks_per_node) {
		offer.capacity = asked->tasks_per_gpu ? tasks / asked->tasks_per_gpu : tasks;
		return offer;
	}
	/* Beside a task count, tasks_per_node is only an upper bound. */
	uint32_t needed = asked->tasks_per_node;
	if (asked->tasks)
		needed = MIN(needed, (uint32_t)divide_up(asked->tasks, MAX(asked->min_nodes, 1)));
	offer.capacity = tasks < needed ? 0 : MIN(tasks, asked->tasks_per_node);
	return offer;
}

static uint32_t gpus_for(const Shape *asked, const layout_node *chosen, uint32_t tasks)
{
	if (asked->gpus_per_node)
		return asked->gpus_per_node;
	if (asked->tasks_per_gpu)
		return (uint32_t)divide_up(tasks, asked->tasks_per_gpu);
	return asked->gpus_per_task ? asked->gpus_per_task * tasks : chosen->gpus;
}

node_request fit_node_request(const Shape *asked, const node_size *size, const free_resources *free,
			      const layout_node *chosen)
{
	node_request made = { .node = chosen->index, .tasks = chosen->tasks * fit_bundle(asked) };
	uint32_t gpus = gpus_for(asked, chosen, made.tasks);
	made.tres = gpus_choose(asked, size, &free->tres, gpus);
	uint32_t in_socket = asked->overcommit ? 0 : asked->tasks_per_socket;
	uint32_t cpus = in_socket ? made.tasks / in_socket * cpus_for(asked, size, in_socket) +
					    cpus_for(asked, size, made.tasks % in_socket)
				  : cpus_for(asked, size, made.tasks);
	uint32_t for_gpus = gpus * asked->cpus_per_gpu;
	uint32_t least = asked->min_cpus;
	if (needs_cores(asked, size)) {
		for_gpus = (uint32_t)divide_up(for_gpus, usable_threads(asked, size)) *
			   size->threads_per_core;
		least = (uint32_t)divide_up(least, size->threads_per_core) * size->threads_per_core;
	}
	least = MAX(least, for_gpus);
	made.tres.cpus = cpus = MIN(MAX(cpus, least), usable_cpus(asked, size, free));
	made.tres.memory_mb =
		(int64_t)(asked->has_memory_mb
				  ? asked->memory_mb * (asked->memory_per_cpu ? cpus : 1)
				  : gpus * asked->memory_per_gpu_mb);
	return made;
}

typedef struct {
	const node_size *size;
	const bitset *pool, *busy;
	uint32_t stride; /* CPUs that are taken together */
	bitset picked;
	uint32_t missing;
} picker;

static void pick_between(picker *self, uint32_t first, uint32_t end, uint32_t most)
{
	most = MIN(most, self->missing);
	for (uint32_t cpu = first; cpu < end && most >= self->stride; cpu += self->stride) {
		bool is_free = self->stride > 1
				       ? free_resources_count_cores(self->size, cpu, cpu + 1,
								    self->pool, self->busy) > 0
				       : (!self->pool || bitset_has(self->pool, cpu)) &&
						 !(self->busy && bitset_has(self->busy, cpu));
		if (!is_free || bitset_has(&self->picked, cpu))
			continue;
		bitset_add_range(&self->picked, cpu, self->stride);
		most -= self->stride;
		self->missing -= self->stride;
	}
}

/* Each socket gives its part of the tasks, or as large a part of the CPUs as it has of the GPUs. */
static void pick_by_socket(picker *self, const Shape *asked, const node_request *granted)
{
	const node_size *size = self->size;
	uint32_t width = size->cpus / size->sockets;
	uint32_t gpus = gpus_count(size, &granted->tres);
	for (uint32_t socket = 0; socket < size->sockets; socket++) {
		uint32_t first = socket * width;
		uint32_t alloc = 0;
		if (asked->tasks_per_socket) {
			uint32_t cores = free_resources_count_cores(size, first, first + width,
								    self->pool, self->busy);
			alloc = cpus_for(asked, size, tasks_in_socket(asked, size, cores));
		} else if (gpus) {
			alloc = (uint32_t)granted->tres.cpus *
				gpus_count_on_socket(size, &granted->tres, socket) / gpus;
		}
		pick_between(self, first, first + width, alloc);
	}
}

/* That needs each task's CPUs to stand alone, and not in a core that it shares with the next. */
static bool takes_turns(const Shape *asked, const node_size *size, const node_request *granted)
{
	return asked->socket_distribution != DISTRIBUTION_BLOCK && !asked->tasks_per_socket &&
	       !gpus_count(size, &granted->tres) &&
	       cpus_for(asked, size, 1) * granted->tasks == (uint32_t)granted->tres.cpus;
}

static void pick_in_turn(picker *self, uint32_t task_cpus)
{
	uint32_t sockets = self->size->sockets;
	uint32_t width = self->size->cpus / sockets;
	for (uint32_t turn = 0, full = 0; self->missing && full < sockets; turn++) {
		uint32_t first = turn % sockets * width;
		picker trial = *self;
		trial.picked = (bitset){ 0 };
		bitset_add_all(&trial.picked, &self->picked);
		pick_between(&trial, first, first + width, task_cpus);
		bool fits = self->missing - trial.missing == task_cpus;
		bitset_clear(fits ? &self->picked : &trial.picked);
		*self = fits ? trial : *self;
		full = fits ? 0 : full + 1;
	}
}

bitset fit_pick_cpus(const Shape *asked, const node_size *size, const node_request *granted,
		     const bitset *pool, const bitset *busy)
{
	picker self = { size, pool, busy, needs_cores(asked, size) ? size->threads_per_core : 1,
			.missing = (uint32_t)granted->tres.cpus };
	if (size->sockets > 1 && pool && takes_turns(asked, size, granted))
		pick_in_turn(&self, cpus_for(asked, size, 1));
	else if (size->sockets > 1)
		pick_by_socket(&self, asked, granted);
	pick_between(&self, 0, size->cpus, self.missing);
	self.stride = 1;
	pick_between(&self, 0, size->cpus, self.missing);
	return self.picked;
}

layout_goal fit_goal(const Shape *asked, uint32_t nodes)
{
	layout_goal goal = { .most = nodes,
			     .tasks = (uint32_t)divide_up(asked->tasks, fit_bundle(asked)),
			     .gpus = asked->gpus };
	if (goal.tasks)
		goal.most = MIN(goal.most, goal.tasks);
	if (goal.gpus)
		goal.most = MIN(goal.most, goal.gpus);
	return goal;
}
