/* Amounts of resources: asked for, present on a node, free, and held. */
#pragma once

#include "base/bitset.h"
#include "core/states.h"

/* What is asked for. A count of 0 means "not given". */
typedef struct {
	uint32_t min_nodes, max_nodes;
	uint32_t tasks, tasks_per_node;
	uint32_t cpus_per_task, threads_per_core;
	uint32_t gpus_per_node;
	bool has_memory, memory_per_cpu;
	uint64_t memory_mb; /* 0 is all there is */
	bool exclusive, overcommit;
	task_distribution distribution;
	uint32_t plane_size;
} shape;

typedef struct {
	uint32_t cpus, sockets, threads_per_core; /* a core's threads have consecutive numbers */
	uint32_t gpus;
	uint64_t memory_mb;
} node_size;

/* What is free on a node, in amounts. Placement sees nothing else of a node's load, so a forecast
 * can play with a copy. */
typedef struct {
	uint32_t cpus, whole_cores, gpus;
	uint64_t memory_mb;
} room;

typedef struct {
	bitset cpus;
	uint64_t gpus; /* a bit for each */
	uint64_t memory_mb;
} resources;
