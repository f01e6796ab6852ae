/* A request on one node: how much of it fits, and what it takes there. Jobs and steps share this.
 */
#pragma once

#include "core/resource/gpus.h"
#include "core/select/layout.h"

/* What free resources offer to a request, as a node to choose from. Its capacity is 0 if that is
 * nothing.
 */
layout_node fit_offer(const Shape *asked, const node_size *size, const free_resources *free);
/* What the tasks and GPUs that were dealt to `chosen` take of them. */
node_request fit_node_request(const Shape *asked, const node_size *size, const free_resources *free,
			      const layout_node *chosen);
/* The CPUs for a node request, from those of `pool` that are not `busy`, which may be NULL. A job
 * has no pool. A step has one, and its tasks take the sockets in turn: on one socket they would
 * leave the memory of the others idle. */
bitset fit_pick_cpus(const Shape *asked, const node_size *size, const node_request *granted,
		     const bitset *pool, const bitset *busy);

/* Tasks that share a GPU cannot be split between nodes, so they are dealt as a bundle. Capacities,
 * and the tasks of a layout_node, count bundles. */
static inline uint32_t fit_bundle(const Shape *asked)
{
	return asked->tasks_per_gpu && !asked->tasks_per_node ? asked->tasks_per_gpu : 1;
}

/* A goal with the request's tasks and GPUs, and the most nodes that those and `nodes` allow. */
layout_goal fit_goal(const Shape *asked, uint32_t nodes);
