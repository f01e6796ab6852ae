/* Amounts of resources: asked for (Shape), present on a node, free, and held. All but `resources`
 * are plain data, which can be copied. */
#pragma once

#include "base/bitset.h"
#include "base/gres.h"
#include "core/states.h"
#include "wire/message.h"

#define GPU_MAX_SOCKETS 8U /* a GPU on a later socket counts as near to none */

/* A request as selection reads it: with one way to count GPUs, gpu_types never NULL, and without
 * the fields that it does not read, so that like requests are equal. It points into `asked`. */
Shape shape_normalize(const Shape *asked);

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
