/* Amounts of resources: asked for, present on a node, free, and held. All but `resources` are plain
 * data, which can be copied. */
#pragma once

#include "base/bitset.h"
#include "base/gres.h"
#include "core/states.h"

#define GPU_TYPES_MAX_BYTES 95U
#define GPU_MAX_SOCKETS 8U /* a GPU on a later socket counts as near to none */

/* What is asked for. A count of 0 means "not given". */
typedef struct {
	uint32_t min_nodes, max_nodes;
	uint32_t tasks, tasks_per_node, tasks_per_socket, tasks_per_core, tasks_per_gpu;
	uint32_t cpus_per_task, cpus_per_gpu, threads_per_core;
	uint32_t min_cpus, min_sockets, min_cores_per_socket; /* of each node */
	uint32_t gpus, gpus_per_node, gpus_per_task;
	uint32_t gpus_per_socket; /* gpus_per_node is then their sum */
	bool has_memory, memory_per_cpu;
	uint64_t memory_mb; /* 0 is all there is */
	uint64_t memory_per_gpu_mb;
	bool exclusive, overcommit, contiguous, spread, pack, no_gpus;
	task_distribution distribution, over_sockets;
	uint32_t plane_size;
	char gpu_types[GPU_TYPES_MAX_BYTES + 1]; /* as in shape.proto */
} shape;

/* What tells a node's GPUs apart. The sets have a bit for each GPU. */
typedef struct {
	const char *types[GPU_MAX_TYPES]; /* interned; NULL after the last */
	uint64_t of_type[GPU_MAX_TYPES];
	uint64_t near_socket[GPU_MAX_SOCKETS];
} gpu_traits;

typedef struct {
	uint32_t cpus, sockets, threads_per_core; /* a core's threads have consecutive numbers */
	uint32_t gpus;
	uint64_t memory_mb;
	gpu_traits gpu_traits;
} node_size;

/* What is free on a node. Placement sees nothing else of a node's load, so a forecast can play with
 * a copy. */
typedef struct {
	uint32_t cpus, whole_cores;
	uint64_t gpus; /* a bit for each */
	uint64_t memory_mb;
	uint32_t fewest_in_socket, most_in_socket; /* whole cores */
} free_resources;

typedef struct {
	bitset cpus;
	uint64_t gpus; /* a bit for each */
	uint64_t memory_mb;
} resources;

/* What a job is to have of one node. */
typedef struct {
	uint32_t node;
	uint32_t tasks, cpus;
	uint64_t gpus; /* a bit for each */
	uint64_t memory_mb;
} node_request;
