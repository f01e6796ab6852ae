/* Choosing among nodes that can each take some tasks, and dealing tasks out to them. */
#pragma once

#include <glib.h>

#include "core/states.h"

typedef struct {
	uint32_t index;    /* the caller's name for the node */
	uint32_t capacity; /* in tasks; at least 1 */
	uint32_t tasks;
} layout_node;

typedef struct {
	uint32_t least, wanted, most; /* nodes */
	uint32_t tasks;               /* 0 if any number will do */
} layout_goal;

/* Whether so many nodes, with so much capacity, are as much as the goal could use. */
bool layout_satisfied(const layout_goal *goal, uint32_t nodes, uint64_t capacity);

/* Cuts `nodes` (layout_node), whose first `required` must stay, down to a choice that meets the
 * goal, in order of index. It takes them as they come, or the largest if that is not enough. */
bool layout_choose(GArray *nodes, uint32_t required, const layout_goal *goal);

/* Each gives every node one task at least. `spread` deals rounds of `chunk`; `pack` fills the first
 * nodes first. */
void layout_spread(GArray *nodes, uint32_t tasks, uint32_t chunk);
void layout_pack(GArray *nodes, uint32_t tasks);

/* For each rank, the place of its node in `counts`. Not for the arbitrary distribution. */
uint32_t *layout_ranks(const uint32_t *counts, uint32_t node_count, task_distribution distribution,
		       uint32_t plane_size);
