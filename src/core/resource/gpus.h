/* Which of a node's GPUs a request can use: as counts, and at last by number. */
#pragma once

#include "base/gres.h"
#include "core/resource/resources.h"
#include "wire/message.h"

/* A request as selection reads it: with one way to count GPUs, gpu_types never NULL, and without
 * the fields that it does not read, so that like requests are equal. It points into `asked`. */
Shape shape_normalize(const Shape *asked);

static inline bool gpus_are_asked(const Shape *asked)
{
	return asked->gpus || asked->gpus_per_node || asked->gpus_per_task || asked->tasks_per_gpu;
}

/* Gives `size` the GPUs of a list (base/gres.h), or none if that is not valid. */
void gpus_set(node_size *size, const char *gres);
/* The list of those in `set`, or with NULL of all, without their sockets. */
char *gpus_describe(const node_size *size, const bitset *set);
/* For messages: "2 a100 GPU(s) a node, with 4 CPU(s) each". */
char *gpus_phrase(const Shape *asked);
/* The fewest that a job of so many nodes can have. */
uint32_t gpus_least(const Shape *asked, uint32_t nodes);

uint32_t gpus_count(const node_size *size, const node_tres *counts);
uint32_t gpus_count_on_socket(const node_size *size, const node_tres *counts, uint32_t socket);
/* Those of `pool` that the request could have; for a mix of types, just that mix, or none. */
node_tres gpus_suitable(const Shape *asked, const node_size *size, const node_tres *pool);
uint32_t gpus_count_suitable(const Shape *asked, const node_size *size, const node_tres *pool);
/* `count` suitable ones. */
node_tres gpus_choose(const Shape *asked, const node_size *size, const node_tres *pool,
		      uint32_t count);
/* The lowest-numbered devices for `counts`, of those in `pool` that are not `busy`. Either may be
 * NULL. */
bitset gpus_pick(const node_size *size, node_tres counts, const bitset *pool, const bitset *busy);
