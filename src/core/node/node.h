/* Nodes and partitions. Drivers read them, and change them only through core.h. */
#pragma once

#include "core/resource/resources.h"
#include "core/sched/policy.h"

/* A moment at which the core has something to do for a job or a node. */
typedef struct {
	int64_t when_us;
	GSequenceIter *place; /* NULL while it is not set */
	struct job *job;
	struct node *node;
} core_timer;

typedef struct node {
	uint32_t index; /* its slot; see table.c */
	char *name;
	char **features;
	uint32_t weight; /* lighter nodes are taken first */
	node_size size;  /* 0 CPUs until it is declared or its agent has said */

	bool up; /* its agent is connected */
	bool drain, taken_down;
	char *reason; /* for the drain */
	int64_t reason_us;
	uint32_t reason_uid;
	char *fault; /* why it cannot launch, says its agent; or NULL */
	int64_t fault_us;
	int64_t down_since_us;
	char *epoch;               /* the agent's, when it last registered */
	char *machine, *steps_dir; /* that agent's host, and its records there; the driver's own */
	GArray *stale; /* work_keys of attempts that were given up and still run: it takes no work
			*/

	GPtrArray *allocs; /* job_alloc, of the jobs that hold a part of it */
	resources used;
	bitset used_ports;
	bool cpus_shared; /* a resumed job has CPUs that another was given meanwhile */

	core_timer timeout; /* while it is down: when its jobs are given up */
	bool changed;
} node;

typedef struct {
	char *name;
	bitset nodes;
	bool up;                       /* its jobs start */
	bool closed;                   /* it takes no new ones */
	uint32_t min_nodes, max_nodes; /* of a job; 0 is no limit */
	int64_t max_time_s, default_time_s;
	uint64_t default_memory_per_cpu_mb, default_memory_per_node_mb; /* both 0: the cluster's */
	partition_policy policy;
	uint32_t filters; /* how many jobs' node filters name it */
	bool is_absent;   /* only pending or running jobs still name it */
} partition;

/* What is declared of a node. */
typedef struct {
	const char *name;
	const node_size *size; /* NULL, or a 0 in it, leaves what the node has */
	char *const *features; /* NULL is none */
	uint32_t weight;
} node_terms;

static inline bool node_is_vacant(const node *slot)
{
	return !*slot->name;
}
