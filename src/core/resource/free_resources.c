#include "core/resource/free_resources.h"

#include "base/number.h"
#include "core/resource/gpus.h"

#define LESS(total, taken) ((total) > (taken) ? (total) - (taken) : 0)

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
	uint32_t cpus = pool ? bitset_count(&pool->cpus) : size->cpus;
	uint32_t used_cpus = bitset_count(&used->cpus);
	free_resources free = { .cpus = LESS(cpus, used_cpus),
				.gpus = (pool ? pool->gpus : gpus_all(size)) & ~used->gpus,
				.memory_mb = LESS(pool ? pool->memory_mb : size->memory_mb,
						  used->memory_mb) };
	if (!free.cpus || (size->threads_per_core == 1 && size->sockets <= 1)) {
		free.whole_cores = free.fewest_in_socket = free.most_in_socket = free.cpus;
		return free;
	}
	uint32_t width = MAX(size->cpus / MAX(size->sockets, 1), 1);
	free.fewest_in_socket = UINT32_MAX;
	for (uint32_t first = 0; first < size->cpus; first += width) {
		uint32_t cores = free_resources_count_cores(size, first, first + width,
							    pool ? &pool->cpus : NULL, &used->cpus);
		free.whole_cores += cores;
		free.fewest_in_socket = MIN(free.fewest_in_socket, cores);
		free.most_in_socket = MAX(free.most_in_socket, cores);
	}
	return free;
}

void free_resources_narrow(free_resources *free, const free_resources *other)
{
	free->cpus = MIN(free->cpus, other->cpus);
	free->whole_cores = MIN(free->whole_cores, other->whole_cores);
	free->gpus &= other->gpus;
	free->memory_mb = MIN(free->memory_mb, other->memory_mb);
	free->fewest_in_socket = MIN(free->fewest_in_socket, other->fewest_in_socket);
	free->most_in_socket = MIN(free->most_in_socket, other->most_in_socket);
}

bool free_resources_have(const free_resources *free, const node_request *wanted)
{
	return wanted->cpus <= free->cpus && !(wanted->gpus & ~free->gpus) &&
	       wanted->memory_mb <= free->memory_mb;
}

void free_resources_take(free_resources *free, const node_size *size, const node_request *taken)
{
	uint32_t cores = (uint32_t)divide_up(taken->cpus, size->threads_per_core);
	free->cpus = LESS(free->cpus, taken->cpus);
	free->whole_cores = LESS(free->whole_cores, cores);
	free->gpus &= ~taken->gpus;
	free->memory_mb = LESS(free->memory_mb, taken->memory_mb);
	free->fewest_in_socket = LESS(free->fewest_in_socket, cores);
	free->most_in_socket = LESS(free->most_in_socket, cores);
}

void free_resources_give_back(free_resources *free, const node_size *size,
			      const node_request *taken)
{
	free->cpus = MIN(free->cpus + taken->cpus, size->cpus);
	free->whole_cores = free->cpus / size->threads_per_core;
	free->gpus |= taken->gpus & gpus_all(size);
	free->memory_mb = MIN(free->memory_mb + taken->memory_mb, size->memory_mb);
	free->fewest_in_socket = free->most_in_socket = free->whole_cores / MAX(size->sockets, 1);
}
