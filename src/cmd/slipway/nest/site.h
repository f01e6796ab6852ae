/* The allocation that `slipway nest` runs in, and the commands of the workload manager that has
 * granted it: a site's Slurm, or Slipway. */
#pragma once

#include "base/bitset.h"
#include "base/environment.h"
#include "base/error.h"

/* ";n1=0,1;n2=3;": the job's GPUs on each node, where its step cannot be given them all. */
#define SITE_GPUS_VARIABLE "SLIPWAY_NEST_GPUS"
/* " HOME PATH ": the variables that the site's srun was given. The step's others are the site's. */
#define SITE_GIVEN_VARIABLE "SLIPWAY_NEST_GIVEN"

/* What the job has on one node. A figure is 0 if the site does not say. */
typedef struct {
	uint32_t cpus; /* that it may use: under --threads-per-core, fewer than it holds */
	uint32_t memory_mb;
	bitset gpus;
	char *cpu_ids; /* the threads that it holds, by Slurm's numbers; or NULL */
} site_grant;

typedef struct {
	char *srun;         /* its path; the other commands are beside it */
	GPtrArray *nodes;   /* the names of those to use */
	site_grant *grants; /* for each of them */
	char *gres;         /* what a step has to ask for, to get the job's GPUs; or NULL */
	int64_t end_us;     /* or TIME_NEVER */
	environment *env;   /* for its commands: enough to name the job, and nothing of its shape */
	bool is_heterogeneous;
} site;

/* `nodelist` picks some of the job's nodes, or is NULL. */
site *site_find(const char *nodelist, GError **error);
void site_free(site *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(site, site_free)

/* From a node's name to the MB that the site says it has. Empty if it does not say. */
GHashTable *site_node_memory(const site *self);
