/* A node's resources: what it has, counts of them, and the very ones that a job or a step holds.
 *
 * The scheduler deals only in counts. It picks CPUs and devices by number as a job or a step
 * starts. A node's vector of counts is shorter than the table of TRES, since it has slots only for
 * that node's own GRES: one for each group of devices that can stand in for one another. */
#pragma once

#include "base/bitset.h"
#include "core/resource/tres.h"

#define NODE_MAX_GRES 10U
#define NODE_TRES_SLOTS (2 + NODE_MAX_GRES)

/* Devices of one type, on one socket. */
typedef struct {
	tres_id tres;     /* TRES_GPU, or the row of its type */
	const char *type; /* interned; or NULL */
	int socket;       /* or GRES_NO_SOCKET */
} gres_group;

/* Like nodes share one, and it is never freed. */
typedef struct {
	char *text; /* as in base/gres.h */
	gres_group groups[NODE_MAX_GRES];
	uint32_t group_count, device_count;
	int last_socket;    /* that has a group; or GRES_NO_SOCKET */
	uint8_t group_of[]; /* each device */
} node_gres;

typedef struct {
	uint32_t cpus, sockets, threads_per_core; /* a core's threads have consecutive numbers */
	uint32_t gpus;
	uint64_t memory_mb;
	const node_gres *gres; /* NULL if it has no GPUs; gpus_set sets both */
} node_size;

/* What is free can be negative, where more has been promised than there is. */
typedef union {
	struct {
		int64_t cpus, memory_mb, gres[NODE_MAX_GRES];
	};
	int64_t of[NODE_TRES_SLOTS];
} node_tres;

/* What a job is to have of one node. */
typedef struct {
	uint32_t node, tasks;
	node_tres tres;
} node_request;

typedef struct {
	uint32_t whole, fewest_in_socket, most_in_socket;
} free_cores;

/* What is free on a node. Node selection sees nothing else of its load. */
typedef struct {
	uint32_t counted_cpus; /* that were free when the cores were counted */
	free_cores cores;
	node_tres tres;
} free_resources;

typedef struct {
	bitset cpus, gpus;
	uint64_t memory_mb;
} resources;

/* `sign` is 1 or -1. */
static inline void node_tres_add(node_tres *self, const node_tres *other, int sign)
{
	for (uint32_t i = 0; i < NODE_TRES_SLOTS; i++)
		self->of[i] += sign > 0 ? other->of[i] : -other->of[i];
}

static inline uint64_t free_memory_mb(const free_resources *free)
{
	return (uint64_t)MAX(free->tres.memory_mb, 0);
}

/* Adds a node's counts to a vector over the whole table, and the node itself. */
void node_tres_sum(tres_vector *sum, const node_size *size, const node_tres *counts);

void resources_add(resources *self, const resources *other);
void resources_remove(resources *self, const resources *other);
void resources_clear(resources *self);
/* With NULL, all that the node has. */
node_tres resources_count(const node_size *size, const resources *set);

/* What `used` leaves of `pool`, or with no pool of the whole node. `used` may be NULL too. */
free_resources free_resources_of(const node_size *size, const resources *pool,
				 const resources *used);
/* The cores from CPU `first` to before `end` whose threads are all in `pool` and not `busy`. */
uint32_t free_resources_count_cores(const node_size *size, uint32_t first, uint32_t end,
				    const bitset *pool, const bitset *busy);
/* Exact until the count of CPUs changes. A count does not say which CPUs it means, so CPUs that
 * are taken after that are assumed to spoil whole cores, and those that come back to mend them. */
free_cores free_resources_cores(const free_resources *free, const node_size *size);
