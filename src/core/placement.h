/* Choosing nodes for a job, and for the tasks on them. Pure functions of a request and of rooms. */
#pragma once

#include "core/gpus.h"
#include "core/internal.h"
#include "core/room.h"

GSequence *queue_of(const core *self);
int job_compare_priority(const void *a, const void *b, void *unused);
job_reason job_obstacle(const job *leader);

/* For each component in order, a GArray of claims in node order; NULL unless they all fit. */
GPtrArray *placement_find(const core *self, const job *leader, const room *rooms,
			  const bitset *barred);
/* The same for one component alone. */
GArray *placement_find_one(const core *self, const job *target, const room *rooms,
			   const bitset *barred);

void placement_take(const core *self, room *rooms, const GArray *claims);
void placement_give_back(const core *self, room *rooms, const GArray *claims);

/* For a job that has to wait: adds the nodes that later jobs must leave to it. Fails, and adds
 * none, if it could not run even when every usable node is empty. */
bool placement_reserve(const core *self, const job *leader, bitset *barred);

/* How many of a job's tasks a node could take; with --ntasks-per-gpu, how many GPUs' worth. */
uint32_t placement_capacity(const shape *asked, const node_size *size, const room *free);
/* The very CPUs and GPUs for a claim that fits on the node now. */
resources placement_hold(const job *target, const node *where, const claim *granted);
claim placement_claim_of(const job_share *share);

/* Says what was asked and what exists, for a job that fits nowhere. Returns false. */
bool placement_explain(const core *self, const job *target, GError **error);

uint32_t placement_count_cores(const node_size *size, const bitset *pool, const bitset *busy);
void placement_pick_cpus(const shape *asked, const node_size *size, bitset *set, const bitset *pool,
			 const bitset *busy, uint32_t count);
