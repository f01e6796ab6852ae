/* What a node has: declared in the config, or found on the host. */
#pragma once

#include "config/config.h"
#include "wire/message.h"

typedef struct {
	uint32_t cpus, sockets, threads_per_core;
	uint64_t memory_mb;
	/* Its CPUs are declared, made up by hwloc, or shared with other nodes, so they are not the
	 * host's own. */
	bool is_virtual;
	/* The kernel's numbers of the CPUs that the agent may use, core by core. */
	uint32_t *host_cpus;
	uint32_t host_cpu_count;
	Topology *topology;  /* the node's, which is all that binding needs to know */
	char *topology_path; /* NULL if it could not be written */
	Gpu **gpus;
	size_t gpu_count;
	char *gres; /* the same, as a list (base/gres.h) */
} hardware;

/* Leaves the host's topology in `folder`, so that no step has to discover it again. */
bool hardware_discover(hardware *found, const config *settings, const node_config *node,
		       const char *folder, GError **error);
void hardware_clear(hardware *found);

/* A node's GPUs: those that the config declares, or else those that the host has. */

/* Fills in the GPUs of `found`, whose topology is known. It may wait for a driver. */
void gpus_discover(hardware *found, const config *settings, const node_config *node);
