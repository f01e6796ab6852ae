/* What the lines so far have said. Private to src/config. */
#pragma once

#include "config/keys.h"

/* The nodes, the node sets or the partitions, in the order of their first mention. */
typedef struct {
	void *defaults;     /* the draft that DEFAULT lines fill */
	GArray *drafts;     /* of the one kind */
	GPtrArray *names;   /* in the same order */
	GHashTable *places; /* from a name to its index */
} draft_table;

typedef struct {
	config *settings;
	gres_conf *gres;
	draft_table nodes, node_sets, partitions;
	node_draft node_defaults;
	node_set_draft node_set_defaults;
	partition_draft partition_defaults;
} loader;

/* draft_table.c */
void draft_table_init(draft_table *self, key_scope scope, void *defaults, guint draft_size);
void draft_table_clear(draft_table *self);
bool draft_table_find(const draft_table *self, const char *name, uint32_t *place);
/* The draft for `name`, which starts from the defaults if it is new. Valid until the next call. */
void *draft_table_get(draft_table *self, const char *name, GError **error);

/* nodes.c */
bool nodes_read_line(loader *self, const config_line *line, GError **error);
bool nodes_read_down_line(loader *self, const config_line *line, GError **error);
bool nodes_finish(loader *self, GError **error);

/* partitions.c */
bool partitions_read_line(loader *self, const config_line *line, GError **error);
bool partitions_read_node_set(loader *self, const config_line *line, GError **error);
bool partitions_finish(loader *self, GError **error);

static inline bool is_default_line(const char *name)
{
	return !g_ascii_strcasecmp(name, "DEFAULT");
}

static inline const config_pair *pair_at(const config_line *line, guint index)
{
	return &g_array_index(line->pairs, config_pair, index);
}
