/* Choosing among nodes that can each take some tasks, and dealing tasks out to them. */
#pragma once

#include "base/base.h"
#include "core/states.h"

typedef struct {
	uint32_t index;    /* the caller's name for the node */
	uint32_t capacity; /* in tasks; at least 1 */
	uint32_t tasks;
	uint32_t gpu_capacity, gpus; /* for a request that counts its GPUs in all */
} layout_node;

typedef struct {
	uint32_t least, wanted, most; /* nodes */
	uint32_t tasks;               /* 0 if any number will do */
	uint32_t gpus;
} layout_goal;

typedef struct {
	uint32_t nodes;
	uint64_t tasks, gpus;
} layout_sum;

void layout_add(layout_sum *sum, const layout_node *each);
/* Whether nodes have room for the goal, and are as many as it could use. */
bool layout_satisfied(const layout_goal *goal, const layout_sum *sum);

/* Cuts `nodes` (layout_node), whose first `required` must stay, down to a choice that meets the
 * goal, in order of index. It takes them as they come, or the largest if that is not enough. */
bool layout_choose(GArray *nodes, uint32_t required, const layout_goal *goal);

/* The same for neighbours: `nodes` is in order of index, and the choice includes those from `first`
 * to `last`, unless `first` is the greater. */
bool layout_choose_row(GArray *nodes, uint32_t first, uint32_t last, const layout_goal *goal);

/* Each gives every node one task at least. `spread` deals rounds of `chunk`; `pack` fills the first
 * nodes first. */
void layout_spread(GArray *nodes, uint32_t tasks, uint32_t chunk);
void layout_pack(GArray *nodes, uint32_t tasks);
/* `listed` has the index of a node for each task. False unless that suits the nodes, which are in
 * order of index. */
bool layout_deal_as_listed(GArray *nodes, const GArray *listed);
/* As evenly as the nodes allow. */
void layout_deal_gpus(GArray *nodes, uint32_t gpus);

/* For each rank, the place of its node in `counts`. Not for the arbitrary distribution. */
uint32_t *layout_ranks(const uint32_t *counts, uint32_t node_count, task_distribution distribution,
		       uint32_t plane_size);
