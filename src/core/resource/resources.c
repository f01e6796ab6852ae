#include "core/resource/resources.h"

#include "base/number.h"

#define LESS(total, taken) ((total) > (taken) ? (total) - (taken) : 0)

void node_tres_sum(tres_vector *sum, const node_size *size, const node_tres *counts)
{
	tres_add(sum, TRES_NODE, 1);
	tres_add(sum, TRES_CPU, MAX(counts->cpus, 0));
	tres_add(sum, TRES_MEMORY, MAX(counts->memory_mb, 0));
	for (uint32_t i = 0; size->gres && i < size->gres->group_count; i++) {
		tres_add(sum, TRES_GPU, counts->gres[i]);
		if (size->gres->groups[i].type)
			tres_add(sum, size->gres->groups[i].tres, counts->gres[i]);
	}
}

void resources_add(resources *self, const resources *other)
{
	bitset_add_all(&self->cpus, &other->cpus);
	bitset_add_all(&self->gpus, &other->gpus);
	self->memory_mb += other->memory_mb;
}

void resources_remove(resources *self, const resources *other)
{
	bitset_remove_all(&self->cpus, &other->cpus);
	bitset_remove_all(&self->gpus, &other->gpus);
	self->memory_mb -= other->memory_mb;
}

void resources_clear(resources *self)
{
	bitset_clear(&self->cpus);
	bitset_clear(&self->gpus);
	self->memory_mb = 0;
}

node_tres resources_count(const node_size *size, const resources *set)
{
	node_tres counts = { .cpus = set ? bitset_count(&set->cpus) : size->cpus,
			     .memory_mb = (int64_t)(set ? set->memory_mb : size->memory_mb) };
	for (uint32_t i = 0; i < size->gpus; i++)
		counts.gres[size->gres->group_of[i]] += !set || bitset_has(&set->gpus, i);
	return counts;
}

uint32_t free_resources_count_cores(const node_size *size, uint32_t first, uint32_t end,
				    const bitset *pool, const bitset *busy)
{
	uint32_t count = 0;
	for (uint32_t core = first; core < end; core += size->threads_per_core) {
		bool whole = true;
		for (uint32_t cpu = core; whole && cpu < core + size->threads_per_core; cpu++)
			whole = (!pool || bitset_has(pool, cpu)) &&
				!(busy && bitset_has(busy, cpu));
		count += whole;
	}
	return count;
}

free_resources free_resources_of(const node_size *size, const resources *pool,
				 const resources *used)
{
	static const resources nothing;
	used = used ? used : &nothing;
	free_resources free = { .tres = resources_count(size, pool) };
	node_tres taken = resources_count(size, used);
	node_tres_add(&free.tres, &taken, -1);
	uint32_t cpus = free.counted_cpus = (uint32_t)MAX(free.tres.cpus, 0);
	if (!cpus || (size->threads_per_core == 1 && size->sockets <= 1)) {
		free.cores = (free_cores){ cpus, cpus, cpus };
		return free;
	}
	uint32_t width = MAX(size->cpus / MAX(size->sockets, 1), 1);
	free.cores.fewest_in_socket = UINT32_MAX;
	for (uint32_t first = 0; first < size->cpus; first += width) {
		uint32_t cores = free_resources_count_cores(size, first, first + width,
							    pool ? &pool->cpus : NULL, &used->cpus);
		free.cores.whole += cores;
		free.cores.fewest_in_socket = MIN(free.cores.fewest_in_socket, cores);
		free.cores.most_in_socket = MAX(free.cores.most_in_socket, cores);
	}
	return free;
}

free_cores free_resources_cores(const free_resources *free, const node_size *size)
{
	uint32_t cpus = (uint32_t)MAX(free->tres.cpus, 0);
	uint32_t whole = cpus / size->threads_per_core;
	if (cpus > free->counted_cpus)
		return (free_cores){ whole, whole / size->sockets, whole / size->sockets };
	uint32_t taken = (uint32_t)divide_up(free->counted_cpus - cpus, size->threads_per_core);
	return (free_cores){ LESS(free->cores.whole, taken),
			     LESS(free->cores.fewest_in_socket, taken),
			     LESS(free->cores.most_in_socket, taken) };
}
