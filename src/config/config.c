/* From lines to a config, in two passes: the lines fill drafts, and once every line has had its
 * say the drafts are checked against each other. */
#include "config/config.h"

#include <string.h>

#include "base/bitset.h"
#include "base/duration.h"
#include "base/hostlist.h"
#include "base/limits.h"
#include "config/keys.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"
#define IMPLICIT_PARTITION "main"
#define NO_NODES "there is no node; add a line such as NodeName=n1"

/* The nodes, or the partitions, in the order of their first mention. */
typedef struct {
	void *defaults;     /* the draft that DEFAULT lines fill */
	GArray *drafts;     /* node_draft or partition_draft */
	GPtrArray *names;   /* in the same order */
	GHashTable *places; /* from a name to its index */
} roster;

typedef struct {
	config *settings;
	roster nodes, partitions;
	node_draft node_defaults;
	partition_draft partition_defaults;
} loader;

static void roster_init(roster *self, key_scope scope, void *defaults, guint draft_size)
{
	*self = (roster){ defaults, g_array_new(FALSE, FALSE, draft_size),
			  g_ptr_array_new_with_free_func(g_free),
			  g_hash_table_new(g_str_hash, g_str_equal) };
	keys_set_defaults(scope, defaults);
}

static void roster_clear(roster *self)
{
	g_array_unref(self->drafts);
	g_hash_table_unref(self->places);
	g_ptr_array_unref(self->names);
}

static bool roster_find(const roster *self, const char *name, uint32_t *place)
{
	void *value = NULL;
	bool found = g_hash_table_lookup_extended(self->places, name, NULL, &value);
	*place = GPOINTER_TO_UINT(value);
	return found;
}

static bool is_default_line(const char *name)
{
	return !g_ascii_strcasecmp(name, "DEFAULT");
}

/* The draft for `name`, which starts from the defaults if it is new. Valid until the next call. */
static void *roster_draft(roster *self, const char *name, GError **error)
{
	uint32_t place = 0;
	if (is_default_line(name))
		return self->defaults;
	if (!roster_find(self, name, &place)) {
		if (!config_check_name(name, error))
			return NULL;
		place = self->names->len;
		if (place == CLUSTER_MAX_NODES) {
			fail(error, ERROR_INVALID, "there are more than the limit of %u", place);
			return NULL;
		}
		g_ptr_array_add(self->names, g_strdup(name));
		g_hash_table_insert(self->places, self->names->pdata[place],
				    GUINT_TO_POINTER(place));
		g_array_append_vals(self->drafts, self->defaults, 1);
	}
	return self->drafts->data + (size_t)place * g_array_get_element_size(self->drafts);
}

static void loader_clear(loader *self)
{
	config_free(self->settings);
	roster_clear(&self->nodes);
	roster_clear(&self->partitions);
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

static const config_pair *pair_at(const config_line *line, guint index)
{
	return &g_array_index(line->pairs, config_pair, index);
}

static bool starts_with(const config_line *line, const char *key)
{
	return !g_ascii_strcasecmp(pair_at(line, 0)->key, key);
}

static bool set_keys(key_scope scope, void *target, const config_line *line, GError **error)
{
	for (guint i = scope == SCOPE_CLUSTER ? 0 : 1; i < line->pairs->len; i++) {
		if (!keys_set(scope, target, pair_at(line, i), error))
			return false;
	}
	return true;
}

static bool read_node_line(loader *self, const config_line *line, GError **error)
{
	g_autoptr(GPtrArray) names = hostlist_expand(pair_at(line, 0)->value, error);
	if (!names)
		return false;
	if (!names->len)
		return fail(error, ERROR_INVALID, "NodeName needs names, such as n[1-4]");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < names->len; i++) {
		char *name = names->pdata[i];
		if (!g_hash_table_add(seen, name))
			return fail(error, ERROR_INVALID, "%s is named twice; remove one", name);
		node_draft *node = roster_draft(&self->nodes, name, error);
		if (!node || !set_keys(SCOPE_NODE, node, line, error))
			return false;
		node->origin = line->origin;
	}
	return true;
}

static bool read_partition_line(loader *self, const config_line *line, GError **error)
{
	partition_draft *partition =
		roster_draft(&self->partitions, pair_at(line, 0)->value, error);
	if (!partition)
		return false;
	bool was_default = partition->is_default;
	partition->origin = line->origin;
	if (!set_keys(SCOPE_PARTITION, partition, line, error))
		return false;
	if (was_default || !partition->is_default || partition == &self->partition_defaults)
		return true;
	for (guint i = 0; i < self->partitions.drafts->len; i++) {
		partition_draft *other =
			&g_array_index(self->partitions.drafts, partition_draft, i);
		other->is_default = other == partition;
	}
	return true;
}

static bool read_cluster_line(config *settings, const config_line *line, GError **error)
{
	bool had_memory_per_cpu = settings->default_memory_per_cpu_mb;
	if (!set_keys(SCOPE_CLUSTER, settings, line, error))
		return false;
	/* The two exclude each other, so the later one replaces the earlier. */
	if (settings->default_memory_per_cpu_mb && settings->default_memory_per_node_mb)
		*(had_memory_per_cpu ? &settings->default_memory_per_cpu_mb
				     : &settings->default_memory_per_node_mb) = 0;
	return true;
}

static bool read_line(loader *self, const config_line *line, GError **error)
{
	if (starts_with(line, "NodeName"))
		return read_node_line(self, line, error);
	if (starts_with(line, "PartitionName"))
		return read_partition_line(self, line, error);
	return read_cluster_line(self->settings, line, error);
}

/* Works out the counts that were left out from those that were given. */
static bool set_topology(node_config *node, const node_draft *draft, GError **error)
{
	if (!draft->cpus && !draft->sockets && !draft->cores_per_socket && !draft->threads_per_core)
		return true;
	uint64_t threads = MAX(draft->threads_per_core, 1);
	uint64_t sockets = MAX(draft->sockets, 1);
	uint64_t cores = MAX(draft->cores_per_socket, 1);
	if (draft->cpus && !draft->cores_per_socket)
		cores = draft->cpus / (sockets * threads);
	else if (draft->cpus && !draft->sockets)
		sockets = MAX(draft->cpus / (cores * threads), 1);
	/* A site may count cores as CPUs, so that jobs get whole cores. */
	if (draft->cpus == sockets * cores)
		threads = 1;
	uint64_t cpus = sockets * cores * threads;
	if (draft->cpus && draft->cpus != cpus)
		return fail(error, ERROR_INVALID,
			    "CPUs=%u is not Sockets * CoresPerSocket * ThreadsPerCore; correct it "
			    "or leave it out",
			    draft->cpus);
	if (cpus > NODE_MAX_CPUS)
		return fail(error, ERROR_INVALID, "it has more than the limit of %u CPUs",
			    NODE_MAX_CPUS);
	node->cpus = (uint32_t)cpus;
	node->sockets = (uint32_t)sockets;
	node->threads_per_core = (uint32_t)threads;
	return true;
}

static bool finish_nodes(loader *self, GError **error)
{
	for (guint i = 0; i < self->nodes.drafts->len; i++) {
		const node_draft *draft = &g_array_index(self->nodes.drafts, node_draft, i);
		node_config *node = g_new(node_config, 1);
		*node = (node_config){ .name = g_strdup(self->nodes.names->pdata[i]),
				       .memory_mb = draft->memory_mb,
				       .gpus = draft->gpus,
				       .features = g_strsplit(draft->features, ",", -1) };
		g_ptr_array_add(self->settings->nodes, node);
		if (!set_topology(node, draft, error)) {
			g_prefix_error(error, "%s: node %s: ", draft->origin, node->name);
			return false;
		}
	}
	return true;
}

static bool find_nodes(const roster *nodes, const char *list, GArray *places, GError **error)
{
	if (!list)
		return fail(error, ERROR_INVALID, "it has no Nodes; add Nodes=ALL or a list");
	g_autoptr(GPtrArray) names = hostlist_expand(list, error);
	if (!names)
		return false;
	g_auto(bitset) members = { 0 };
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		uint32_t place = 0;
		if (!g_ascii_strcasecmp(name, "ALL"))
			bitset_add_range(&members, 0, nodes->names->len);
		else if (roster_find(nodes, name, &place))
			bitset_add(&members, place);
		else
			return fail(error, ERROR_INVALID,
				    "there is no node %s; declare it with NodeName", name);
	}
	for (int place = -1; (place = bitset_next(&members, place + 1)) >= 0;)
		g_array_append_val(places, place);
	return true;
}

static bool check_times(const partition_config *partition, GError **error)
{
	return partition->max_time_s == DURATION_UNLIMITED ||
	       (partition->default_time_s != DURATION_UNLIMITED &&
		partition->default_time_s <= partition->max_time_s) ||
	       fail(error, ERROR_INVALID, "DefaultTime is longer than MaxTime; shorten it");
}

static bool finish_partitions(loader *self, GError **error)
{
	if (!self->partitions.drafts->len) {
		partition_draft *all = roster_draft(&self->partitions, IMPLICIT_PARTITION, NULL);
		all->nodes = all->nodes ? all->nodes : "ALL";
	}
	guint chosen = 0;
	for (guint i = 0; i < self->partitions.drafts->len; i++) {
		const partition_draft *draft =
			&g_array_index(self->partitions.drafts, partition_draft, i);
		partition_config *partition = g_new(partition_config, 1);
		*partition = (partition_config){
			.name = g_strdup(self->partitions.names->pdata[i]),
			.nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
			.up = draft->up,
			.max_time_s = draft->max_time_s,
			.default_time_s = draft->default_time_s,
		};
		g_ptr_array_add(self->settings->partitions, partition);
		if (!find_nodes(&self->nodes, draft->nodes, partition->nodes, error) ||
		    !check_times(partition, error)) {
			g_prefix_error(error, "%s: partition %s: ", draft->origin, partition->name);
			return false;
		}
		chosen = draft->is_default ? i : chosen;
	}
	((partition_config *)self->settings->partitions->pdata[chosen])->is_default = true;
	return true;
}

static void free_node(void *data)
{
	node_config *node = data;
	g_free(node->name);
	g_strfreev(node->features);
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
	roster_init(&self.nodes, SCOPE_NODE, &self.node_defaults, sizeof(node_draft));
	roster_init(&self.partitions, SCOPE_PARTITION, &self.partition_defaults,
		    sizeof(partition_draft));

	for (guint i = 0; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		if (!read_line(&self, line, error)) {
			g_prefix_error(error, "%s: ", line->origin);
			return NULL;
		}
	}
	if (!self.nodes.names->len) {
		fail(error, ERROR_INVALID, NO_NODES);
		return NULL;
	}
	if (!finish_nodes(&self, error) || !finish_partitions(&self, error))
		return NULL;
	return g_steal_pointer(&self.settings);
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
	g_free(settings->cluster_name);
	g_ptr_array_unref(settings->nodes);
	g_ptr_array_unref(settings->partitions);
	g_free(settings->prolog);
	g_free(settings->epilog);
	g_free(settings->controller_prolog);
	g_free(settings->controller_epilog);
	g_free(settings);
}

bool config_declares_nodes(const config_lines *list)
{
	for (guint i = 0; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		if (starts_with(line, "NodeName") && !is_default_line(pair_at(line, 0)->value))
			return true;
	}
	return false;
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
