/* A step as a whole, worked out from its Launch: the nodes of its tree, and its ranks across all
 * parts. It points into the Launch. */
#pragma once

#include "wire/message.h"

typedef struct {
	const LaunchPart *part;
	const NodeAlloc *alloc;
	const char *address;
	uint32_t first_rank; /* of its part */
} plan_node;

typedef struct {
	Launch *launch;
	uint32_t node_count, task_count;
	plan_node *nodes;
	const char **node_names;
	uint32_t *task_nodes; /* for each rank */
	uint32_t *task_apps;  /* for each rank: one number for each part or --multi-prog line */
} plan;

/* Fails if the Launch does not add up, or a task has no program. */
plan *plan_new(Launch *launch, arena *pool, GError **error);

/* The number that all parts of a step go by. A later part in the same job also has its own. */
uint32_t plan_step_id(const StepRecord *part);
StepKey plan_step_key(const plan *self, uint32_t node);
/* Whether the step's job has nodes on several hosts; and whether this one may have neighbours. */
bool plan_spans_hosts(const plan *self);
bool plan_shares_host(const plan *self, const Spawn *node);
/* srun's address, as the nodes can reach it. */
const char *plan_launch_host(const StepPart *part);
/* The rank's command, with %t and %o of a --multi-prog line filled in. */
GStrv plan_argv(const plan *self, uint32_t rank);
