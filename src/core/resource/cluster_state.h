/* What is free in the whole cluster at one moment: a vector for each node, and one for the cluster.
 *
 * The core keeps two: the present, and the empty cluster. Any other question is asked of a copy.
 * Taking is plain subtraction, so it can be undone, and the order of changes does not matter. */
#pragma once

#include "core/resource/resources.h"

typedef struct {
	free_resources *nodes; /* by index */
	uint32_t node_count;
	/* What belongs to no node, such as licences. Its TRES_CPU is at least the nodes' sum. */
	tres_vector cluster;
} cluster_state;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name */
#define FOR_NODE_REQUESTS(each, array)                                                             \
	FOR_INDEX (const node_request *, each, (array) ? (array)->len : 0,                         \
		   &g_array_index(array, node_request, each##_at))

cluster_state cluster_state_copy(const cluster_state *source);
void cluster_state_clear(cluster_state *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cluster_state, cluster_state_clear)
/* Nodes that it did not have yet, up to this one, have nothing. */
void cluster_state_set_node(cluster_state *self, uint32_t index, free_resources free);

/* In these, `requests` is an array of node_request, or NULL. `sign` is -1 to take, 1 to give back.
 */
void cluster_state_add(cluster_state *self, const GArray *requests, int sign);
bool cluster_state_has(const cluster_state *self, const GArray *requests);
/* Leaves no more than `other` has, in the cluster's vector and on those nodes of `requests` that
 * have a CPU free. What that takes from the nodes is appended to `taken`. */
void cluster_state_narrow(cluster_state *self, const cluster_state *other, const GArray *requests,
			  GArray *taken);
