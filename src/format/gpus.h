/* GPUs in the listings: what a job or a step has asked for, and what is held. */
#pragma once

#include "format/field.h"

/* "gres:gpu:a100:2" */
cell asked_gpus(const row *at);
cell asked_gpus_per_node(const row *at);
cell asked_gpus_per_socket(const row *at);
cell asked_gpus_per_task(const row *at);
cell asked_cpus_per_gpu(const row *at);
cell asked_memory_per_gpu(const row *at);
cell asked_gpu_bind(const row *at); /* "gpu:closest" */

/* The fewest that the job can have. */
uint64_t gpus_requested(const JobRecord *job);

/* "gpu:a100:2(S:0)", and "gpu:a100:1(IDX:1)". No value for a node with none. */
cell gpus_of_node(const row *at, const NodeRecord *node);
cell gpus_used_of_node(const row *at, const NodeRecord *node);
/* As the latter, for what an allocation holds. */
void gpus_append_held(GString *text, const NodeAlloc *alloc);

/* For TRES: ",gres/gpu:a100=2" for each type. These live in the row's pool. */
const char *gpus_tres_of_allocs(const row *at, NodeAlloc *const *allocs, size_t count);
const char *gpus_tres_requested(const row *at);
const char *gpus_tres_of_nodes(const row *at, bool used);
