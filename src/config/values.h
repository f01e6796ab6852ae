/* A row of a table of keys, and the kinds of value that rows share. Private to src/config. */
#pragma once

#include "config/keys.h"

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
