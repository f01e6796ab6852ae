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

/* values.c */

#define LONGEST_WAIT_S ((uint32_t)INT32_MAX)

typedef struct key key;

typedef struct {
	/* A failure's message completes "KEY=VALUE: ". */
	bool (*parse)(const key *row, const char *text, void *field, GError **error);
	char *(*format)(const key *row, const void *field); /* for the cluster's keys */
	void (*clear)(void *field);                         /* for those of them that own memory */
} value_type;

struct key {
	const char *name; /* NULL ends a table */
	key_scope scope;
	size_t offset;
	const value_type *type;
	const char *preset;
	uint32_t min, max;        /* of a number */
	const char *const *words; /* of a choice, with NULL after the last */
};

#define CLUSTER(field) SCOPE_CLUSTER, offsetof(config, field)
#define NODE(field) SCOPE_NODE, offsetof(node_draft, field)
#define PARTITION(field) SCOPE_PARTITION, offsetof(partition_draft, said.field)

extern const value_type value_number, value_seconds;        /* uint32_t, from min to max */
extern const value_type value_limit;                        /* the same, where UNLIMITED is 0 */
extern const value_type value_real;                         /* a double, from min to max */
extern const value_type value_choice;                       /* an enum: a place among the words */
extern const value_type value_flag;                         /* bool */
extern const value_type value_memory, value_default_memory; /* uint64_t MB */
extern const value_type value_time;                         /* int64_t seconds, in --time's forms */
/* Strings that the config owns. An empty path or text is NULL. */
extern const value_type value_name, value_path, value_text;

/* Parts of those, for kinds that differ in the others. */
char *value_format_number(const key *row, const void *field);
bool value_parse_text(const key *row, const char *text, void *field, GError **error);
char *value_format_text(const key *row, const void *field);
void value_clear_text(void *field);

/* The tables that keys.c joins to its own. */
extern const key energy_keys[], network_keys[], scheduling_keys[], sharing_keys[];

static inline bool is_word(const char *text, const char *word)
{
	return !g_ascii_strcasecmp(text, word);
}

/* foreign.c */

/* Why the key has no effect, or NULL if Slurm has no such key in that scope. */
const char *foreign_reason(key_scope scope, const char *name);
/* Adds the names of a scope's keys, as strings for g_free. */
void foreign_add_names(key_scope scope, GPtrArray *names);
