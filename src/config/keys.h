/* The table of keys, and what each kind of value means. Private to src/config. */
#pragma once

#include "config/config.h"

/* A line that starts with NodeName or PartitionName describes those; any other, the cluster. */
typedef enum {
	SCOPE_CLUSTER,   /* keys fill a config */
	SCOPE_NODE,      /* a node_draft */
	SCOPE_PARTITION, /* a partition_draft */
} key_scope;

/* What the lines so far have said of a node or a partition. Drafts borrow their strings from the
 * lines, so assignment copies them. 0 and NULL mean that nothing was said. */
typedef struct {
	const char *origin;
	uint32_t cpus, sockets, cores_per_socket, threads_per_core, gpus;
	uint64_t memory_mb;
	const char *features;
} node_draft;

typedef struct {
	const char *origin;
	const char *nodes;
	bool is_default, up;
	int64_t max_time_s, default_time_s;
} partition_draft;

/* Gives each key of the scope that has a default its default. */
void keys_set_defaults(key_scope scope, void *target);
bool keys_set(key_scope scope, void *target, const config_pair *pair, GError **error);
