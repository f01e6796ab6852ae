#include "controller/shapes.h"

#include "base/limits.h"

shape shapes_asked(const Shape *asked)
{
	return (shape){
		.min_nodes = asked->min_nodes,
		.max_nodes = asked->max_nodes,
		.tasks = asked->tasks,
		.tasks_per_node = asked->tasks_per_node,
		.cpus_per_task = asked->cpus_per_task,
		.threads_per_core = asked->threads_per_core,
		.gpus_per_node = asked->gpus_per_node,
		.has_memory = asked->has_memory_mb,
		.memory_per_cpu = asked->memory_per_cpu,
		.memory_mb = asked->memory_mb,
		.exclusive = asked->exclusive,
		.overcommit = asked->overcommit,
		.distribution = asked->distribution,
		.plane_size = asked->plane_size,
	};
}

Share *shapes_share(const node *where, const resources *held, uint32_t tasks, arena *pool)
{
	Share *record = message_new(pool, share);
	record->node = where->name;
	record->cpus = arena_adopt(pool, bitset_format(&held->cpus));
	record->cpu_count = bitset_count(&held->cpus);
	record->gpus = held->gpus;
	record->memory_mb = held->memory_mb;
	record->tasks = tasks;
	if (where->size.threads_per_core > 1)
		message_set(record, threads_per_core, where->size.threads_per_core);
	return record;
}

resources shapes_held(const Share *share)
{
	resources held = { .gpus = share->gpus, .memory_mb = share->memory_mb };
	bitset_parse(&held.cpus, share->cpus, NODE_MAX_CPUS);
	return held;
}
