/* Choosing nodes for a job, and for the tasks on them. Pure functions of a request and of free
 * resources. */
#pragma once

#include "core/select/node_filter.h"

/* For each component in order, a GArray of node requests in node order; NULL unless they all fit.
 */
GPtrArray *placement_find(const core *self, const candidate *leader, const cluster_state *available,
			  const bitset *barred);
/* The same for one component alone. */
GArray *placement_find_one(const core *self, const candidate *target,
			   const cluster_state *available, const bitset *barred);

/* The components' node requests as one array, which names each node once. */
GArray *placement_merge(const GPtrArray *placement);
/* Whether two arrays of node requests have a node in common. */
bool placement_overlap(const GArray *some, const GArray *others);
/* What node requests add up to, as one running job. */
tres_vector placement_tres(const core *self, const GArray *node_requests);

/* Adds the usable nodes of which a job could have a part: none, if it could not run even when they
 * are all empty. */
void placement_usable_nodes(const core *self, const candidate *leader, bitset *reach);
/* The most that a job could take of one node. Its GPUs are free ones if there are enough, and
 * otherwise all that would suit it. */
node_tres placement_most_on(const core *self, const candidate *leader, const node *where,
			    const node_tres *free);

/* The very CPUs and GPUs for a node request that fits on the node now. */
resources placement_hold(const job *target, const node *where, const node_request *granted);

/* Says what was asked and what exists, for a job that fits nowhere. Returns false. */
bool placement_explain(const core *self, const candidate *target, GError **error);
