/* Which CPUs and which memory each of a node's tasks is bound to. These are pure functions. Masks,
 * like the lists that users give, are in the kernel's numbers. */
#pragma once

#include "core/states.h"
#include "node/launch/bind.h"
#include "wire/message.h"

typedef struct {
	const Topology *topology;
	const bitset *cpus; /* the step's, in the node's own numbering */
	uint32_t tasks;
	uint32_t cpus_per_task;    /* 0 is 1 */
	uint32_t threads_per_core; /* the most to use; 0 is all */
	task_distribution over_sockets;
} masks_step;

/* Each returns an array with a bitset for each task, in the order of their local ids. */

/* Fails if a list names something that the step does not have. */
GArray *masks_for_cpus(const masks_step *step, const bind_spec *spec, GError **error);
/* NUMA nodes, for tasks on `cpu_masks`. Fails if a list names one that the node does not have. */
GArray *masks_for_memory(const Topology *topology, const GArray *cpu_masks, const bind_spec *spec,
			 GError **error);

/* "0x00F0": as in Slurm's variables and errors, with a digit for every four of the node's CPUs. */
char *masks_format(const Topology *topology, const bitset *cpus);
