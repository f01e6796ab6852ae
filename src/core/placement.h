/* Choosing nodes for a job, and for the tasks on them. Pure functions of a request and of rooms. */
#pragma once

#include "core/internal.h"

typedef struct {
	uint32_t node;
	uint32_t tasks, cpus, gpus;
	uint64_t memory_mb;
} claim;

/* For each component in order, a GArray of claims in node order; NULL unless they all fit. */
GPtrArray *placement_find(const core *self, const job *leader, const room *rooms,
			  const bitset *barred);
/* The same for one component alone. */
GArray *placement_find_one(const core *self, const job *target, const room *rooms,
			   const bitset *barred);

void placement_take(const core *self, room *rooms, const GArray *claims);
void placement_give_back(const core *self, room *rooms, const GArray *claims);

/* For a job that has to wait: adds the nodes that later jobs must leave to it. Fails, and adds
 * none, if it could not run even when every usable node is empty. */
bool placement_reserve(const core *self, const job *leader, bitset *barred);

/* The CPUs that `tasks` tasks take on a node: whole cores, if they leave threads unused. */
uint32_t placement_cpus(const shape *asked, const node_size *size, uint32_t tasks);
bool placement_needs_cores(const shape *asked, const node_size *size);
/* How many tasks fit in so many CPUs and whole cores. */
uint32_t placement_tasks(const shape *asked, const node_size *size, uint32_t cpus, uint32_t cores);
/* Adds `count` CPUs of `pool` that are not `busy` to `set`; as whole cores where `asked` needs it.
 */
void placement_pick_cpus(const shape *asked, const node_size *size, bitset *set, const bitset *pool,
			 const bitset *busy, uint32_t count);
/* Adds the CPUs of as many of `tasks` tasks as fit on one socket each, to the sockets in turn. */
void placement_deal_cpus(const shape *asked, const node_size *size, bitset *set, const bitset *pool,
			 const bitset *busy, uint32_t tasks);
uint32_t placement_count_cores(const node_size *size, const bitset *pool, const bitset *busy);
