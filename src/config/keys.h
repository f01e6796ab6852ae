/* The table of keys, and what each kind of value means. Private to src/config. */
#pragma once

#include "config/config.h"

/* What a line describes, which its first key says. */
typedef enum {
	SCOPE_CLUSTER,   /* keys fill a config */
	SCOPE_NODE,      /* a node_draft */
	SCOPE_PARTITION, /* a partition_draft */
	SCOPE_NODE_SET,  /* a node_set_draft */
	SCOPE_FRONT_END, /* nothing */
} key_scope;

/* What the lines so far have said of a node or a partition. Drafts borrow their strings from the
 * lines, so assignment copies them. 0 and NULL mean that nothing was said. */
typedef struct {
	const char *origin;
	uint32_t cpus, sockets, cores_per_socket, threads_per_core;
	uint64_t memory_mb;
	uint32_t boards, sockets_per_board;
	uint32_t weight;
	const char *features, *gres;
	node_place place;
	bool drained;
	bool is_dynamic; /* the first line that names it is a run-time change */
	const char *reason;
} node_draft;

typedef struct {
	const char *nodes, *feature;
} node_set_draft;

typedef struct {
	const char *origin;
	const char *nodelist;
	bool nodes_may_lack; /* a run-time change has named them, and some may have gone since */
	bool is_deleted;
	partition_config said; /* all but its name and its nodes */
} partition_draft;

/* Gives each key of the scope that has a default its default. */
void keys_set_defaults(key_scope scope, void *target);
/* Takes every key of a line but the one that names its subject. */
bool keys_set_line(key_scope scope, void *target, const config_line *line, GError **error);
/* For a key of Slurm's that has no effect here, the reason; otherwise NULL. */
const char *keys_why_idle(key_scope scope, const char *name);
/* Frees what the values of the cluster's keys own. */
void keys_clear(config *settings);
