/* The SLURM_* variables that describe a job and a step to the programs in them. */
#pragma once

#include "base/environment.h"
#include "wire/message.h"

/* For a nested node's agent: the CPU_IDs of the site's job there. */
#define NEST_CPUS_VARIABLE "SLIPWAY_NEST_CPUS"

/* Lets a job's own commands find its cluster, and be Slipway's even when it was submitted as
 * `slipway sbatch`. */
void variables_for_cluster(environment *env, const char *dir);

/* For a batch script, salloc's command, and tasks. */
void variables_for_job(environment *env, const JobRecord *job);
/* The same for the first component of a job, and if it is heterogeneous, for each with a suffix. */
void variables_for_components(environment *env, JobRecord *const *components, size_t count);

/* For prologs and epilogs, which get nothing else. `context` is Slurm's name for the hook. */
environment *variables_for_hook(const JobRecord *job, const char *user, const char *context);

/* The variables that tell a job which GPUs it has asked for and got. A set holds places in
 * the node's list of GPUs. */

/* CUDA_VISIBLE_DEVICES and the like. On a node with no GPU it changes nothing. */
void gpus_set_visible(environment *env, Gpu *const *gpus, size_t count, const bitset *set);
