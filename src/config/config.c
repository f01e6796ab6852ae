/* From lines to a config, in two passes: the lines fill drafts, and once every line has had its
 * say the drafts are checked against each other. */
#include "config/config.h"

#include <string.h>

#include "base/limits.h"
#include "config/loader.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"
#define NO_NODES "there is no node; add a line such as NodeName=n1"

static void loader_clear(loader *self)
{
	config_free(self->settings);
	gres_conf_free(self->gres);
	draft_table_clear(&self->nodes);
	draft_table_clear(&self->node_sets);
	draft_table_clear(&self->partitions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loader, loader_clear)

bool config_check_name(const char *name, GError **error)
{
	size_t length = strspn(name, NAME_CHARACTERS);
	if (name[length] || !length || length > NODE_NAME_MAX_BYTES || strchr(".-", *name))
		return fail(error, ERROR_INVALID,
			    "'%.80s' cannot be a name; use 1 to %u letters, digits, '.', '_' and "
			    "'-', with no '.' or '-' first",
			    name, NODE_NAME_MAX_BYTES);
	return g_ascii_strcasecmp(name, "ALL") ||
	       fail(error, ERROR_INVALID, "'%s' is a reserved word; choose another name", name);
}

static bool starts_with(const config_line *line, const char *key)
{
	return !g_ascii_strcasecmp(pair_at(line, 0)->key, key);
}

static bool read_front_end_line(loader *self, const config_line *line, GError **error)
{
	return keys_set_line(SCOPE_FRONT_END, NULL, line, error);
}

static bool read_cluster_line(loader *self, const config_line *line, GError **error)
{
	config *settings = self->settings;
	bool had_memory_per_cpu = settings->default_memory_per_cpu_mb;
	if (!keys_set_line(SCOPE_CLUSTER, settings, line, error))
		return false;
	/* The two exclude each other, so the later one replaces the earlier. */
	if (settings->default_memory_per_cpu_mb && settings->default_memory_per_node_mb)
		*(had_memory_per_cpu ? &settings->default_memory_per_cpu_mb
				     : &settings->default_memory_per_node_mb) = 0;
	return true;
}

/* From a line's first key. */
static const struct {
	const char *key;
	key_scope scope;
	bool (*read)(loader *self, const config_line *line, GError **error);
} line_kinds[] = {
	{ "NodeName", SCOPE_NODE, nodes_read_line },
	{ "DownNodes", SCOPE_NODE, nodes_read_down_line },
	{ "NodeSet", SCOPE_NODE_SET, partitions_read_node_set },
	{ "PartitionName", SCOPE_PARTITION, partitions_read_line },
	{ "FrontendName", SCOPE_FRONT_END, read_front_end_line },
	{ NULL, SCOPE_CLUSTER, read_cluster_line },
};

static size_t kind_of(const config_line *line)
{
	size_t kind = 0;
	while (line_kinds[kind].key && !starts_with(line, line_kinds[kind].key))
		kind++;
	return kind;
}

static void free_node(void *data)
{
	node_config *node = data;
	g_free(node->name);
	g_free(node->drain_reason);
	g_strfreev(node->features);
	gres_config_clear(&node->gres);
	g_free(node);
}

static void free_partition(void *data)
{
	partition_config *partition = data;
	g_free(partition->name);
	g_array_unref(partition->nodes);
	g_free(partition);
}

config *config_from_lines(const config_lines *list, GError **error)
{
	g_auto(loader) self = { .settings = g_new0(config, 1) };
	self.settings->nodes = g_ptr_array_new_with_free_func(free_node);
	self.settings->partitions = g_ptr_array_new_with_free_func(free_partition);
	keys_set_defaults(SCOPE_CLUSTER, self.settings);
	draft_table_init(&self.nodes, SCOPE_NODE, &self.node_defaults, sizeof(node_draft));
	draft_table_init(&self.node_sets, SCOPE_NODE_SET, &self.node_set_defaults,
			 sizeof(node_set_draft));
	draft_table_init(&self.partitions, SCOPE_PARTITION, &self.partition_defaults,
			 sizeof(partition_draft));

	for (guint i = 0; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		if (!gres_conf_is_line(line) &&
		    !line_kinds[kind_of(line)].read(&self, line, error)) {
			g_prefix_error(error, "%s: ", line->origin);
			return NULL;
		}
	}
	if (!self.nodes.names->len) {
		fail(error, ERROR_INVALID, NO_NODES);
		return NULL;
	}
	if (!(self.gres = gres_conf_new(list, error)) || !nodes_finish(&self, error) ||
	    !partitions_finish(&self, error))
		return NULL;
	return g_steal_pointer(&self.settings);
}

config *config_from_text(config_lines *list, const char *origin, const char *text, GError **error)
{
	return config_lines_add_text(list, origin, text, error) ? config_from_lines(list, error)
								: NULL;
}

config *config_load(const char *path, GError **error)
{
	g_autoptr(config_lines) list = config_lines_new();
	if (!config_lines_add_file(list, path, error))
		return NULL;
	if (!config_declares_nodes(list)) {
		fail(error, ERROR_INVALID, "%s: " NO_NODES, path);
		return NULL;
	}
	return config_from_lines(list, error);
}

void config_free(config *settings)
{
	if (!settings)
		return;
	keys_clear(settings);
	g_ptr_array_unref(settings->nodes);
	g_ptr_array_unref(settings->partitions);
	g_free(settings);
}

bool config_declares_nodes(const config_lines *list)
{
	for (guint i = 0; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		if (starts_with(line, "NodeName") && !gres_conf_is_line(line) &&
		    !is_default_line(pair_at(line, 0)->value))
			return true;
	}
	return false;
}

GPtrArray *config_find_idle_keys(const config_lines *list)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		gres_conf_note_idle(line, notes);
		for (guint k = 0; !gres_conf_is_line(line) && k < line->pairs->len; k++) {
			const char *name = pair_at(line, k)->key;
			const char *why = keys_why_idle(line_kinds[kind_of(line)].scope, name);
			if (why)
				g_ptr_array_add(notes, g_strdup_printf("%s: %s has no effect: %s",
								       line->origin, name, why));
		}
	}
	return notes;
}

const node_config *config_find_node(const config *settings, const char *name)
{
	for (guint i = 0; i < settings->nodes->len; i++) {
		const node_config *node = settings->nodes->pdata[i];
		if (!strcmp(node->name, name))
			return node;
	}
	return NULL;
}
