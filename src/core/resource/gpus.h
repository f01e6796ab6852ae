/* Which of a node's GPUs a request can use. A set of GPUs has a bit for each. */
#pragma once

#include "core/resource/shape.h"

static inline uint32_t gpus_count(uint64_t set)
{
	return (uint32_t)__builtin_popcountll(set);
}

static inline uint64_t gpus_all(const node_size *size)
{
	return size->gpus ? UINT64_MAX >> (64 - size->gpus) : 0;
}

static inline bool gpus_are_asked(const Shape *asked)
{
	return asked->gpus || asked->gpus_per_node || asked->gpus_per_task || asked->tasks_per_gpu;
}

/* Gives `size` the GPUs of a list (base/gres.h). */
bool gpus_set(node_size *size, const char *gres, GError **error);
/* The list of those in `set`, with their sockets or without. */
char *gpus_describe(const node_size *size, uint64_t set, bool sockets);

/* For messages: "2 a100 GPU(s) a node, with 4 CPU(s) each". */
char *gpus_phrase(const Shape *asked);

/* The fewest that a job of so many nodes can have. */
uint32_t gpus_least(const Shape *asked, uint32_t nodes);
/* Those of `pool` that the request could have; for a mix of types, the very ones, or none. */
uint64_t gpus_suitable(const Shape *asked, const node_size *size, uint64_t pool);
/* `count` suitable ones. */
uint64_t gpus_choose(const Shape *asked, const node_size *size, uint64_t pool, uint32_t count);
