/* Keeping a node's tasks on their CPUs and their memory, and telling them where that is. On a
 * virtual node it is all worked out and told, but nothing is pinned. */
#pragma once

#include "base/environment.h"
#include "node/launch/plan.h"

typedef struct binding binding;

/* It points to its arguments. Fails if the step asks for CPUs or memory that it does not have. */
binding *binding_new(const Spawn *spawn, const plan_node *here, uint32_t tasks, GError **error);
void binding_free(binding *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(binding, binding_free)

/* SLURM_CPU_BIND*, SLURM_MEM_BIND*: the same for all of the node's tasks. */
void binding_set_variables(const binding *self, environment *env);

/* Binds the calling process. */
bool binding_apply(const binding *self, uint32_t local_id, GError **error);
/* What `verbose` asks for, on the caller's standard error. */
void binding_report(const binding *self, uint32_t rank, uint32_t local_id);
/* Those of the step's GPUs that the task is to see. */
bitset binding_gpus(const binding *self, uint32_t local_id);
