/* Loads a config from its lines, in two passes. First each line fills a draft of the cluster, a
 * node, a node set or a partition. A draft starts from the DEFAULT lines before it, and a later
 * line wins. Then, when all lines are known, the drafts are checked against each other and become
 * the config. Run-time changes (changes.h) are lines like any other, and come last. */
#include "config/config.h"

#include <unistd.h>

#include "base/bitset.h"
#include "base/duration.h"
#include "base/hostlist.h"
#include "config/folder.h"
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

static inline bool is_default_line(const char *name)
{
	return !g_ascii_strcasecmp(name, "DEFAULT");
}

static void draft_table_init(draft_table *self, key_scope scope, void *defaults, guint draft_size)
{
	*self = (draft_table){ defaults, g_array_new(FALSE, FALSE, draft_size),
			       g_ptr_array_new_with_free_func(g_free),
			       g_hash_table_new(g_str_hash, g_str_equal) };
	keys_set_defaults(scope, defaults);
}

static void draft_table_clear(draft_table *self)
{
	g_array_unref(self->drafts);
	g_hash_table_unref(self->places);
	g_ptr_array_unref(self->names);
}

static bool draft_table_find(const draft_table *self, const char *name, uint32_t *place)
{
	void *value = NULL;
	bool found = g_hash_table_lookup_extended(self->places, name, NULL, &value);
	*place = GPOINTER_TO_UINT(value);
	return found;
}

/* The draft for `name`, which starts from the defaults if it is new. Valid until the next call. */
static void *draft_table_get(draft_table *self, const char *name, GError **error)
{
	uint32_t place = 0;
	if (is_default_line(name))
		return self->defaults;
	if (!draft_table_find(self, name, &place)) {
		if (!config_check_name(name, error))
			return NULL;
		place = self->names->len;
		if (place == CLUSTER_MAX_NODES)
			return fail_null(error, ERROR_INVALID,
					 "there are more than the limit of %u", place);
		g_ptr_array_add(self->names, g_strdup(name));
		g_hash_table_insert(self->places, self->names->pdata[place],
				    GUINT_TO_POINTER(place));
		g_array_append_vals(self->drafts, self->defaults, 1);
	}
	return self->drafts->data + (size_t)place * g_array_get_element_size(self->drafts);
}

/* An update or a deletion is kept with no regard to whether the config still has its subject. */
static bool lacks_subject(const draft_table *self, const config_line *line)
{
	return line->verb >= LINE_UPDATES &&
	       !g_hash_table_contains(self->places, config_line_pair(line, 0)->value);
}

/* NodeName and DownNodes lines. */

static bool nodes_read_line(loader *self, const config_line *line, GError **error)
{
	if (lacks_subject(&self->nodes, line))
		return true;
	g_autoptr(GPtrArray) names = hostlist_expand(config_line_pair(line, 0)->value, error);
	if (!names)
		return false;
	if (!names->len)
		return fail(error, ERROR_INVALID, "NodeName needs names, such as n[1-4]");
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_POINTERS (char *, name, names) {
		if (!g_hash_table_add(seen, name))
			return fail(error, ERROR_INVALID, "%s is named twice; remove one", name);
		node_draft *node = draft_table_get(&self->nodes, name, error);
		if (!node || !keys_set_line(SCOPE_NODE, node, line, error))
			return false;
		node->is_dynamic |= line->verb && !node->origin;
		node->origin = line->origin;
	}
	return true;
}

static bool nodes_read_down_line(loader *self, const config_line *line, GError **error)
{
	g_autoptr(GPtrArray) names = hostlist_expand(config_line_pair(line, 0)->value, error);
	for (guint i = 0; names && i < names->len; i++) {
		uint32_t place = 0;
		if (!draft_table_find(&self->nodes, names->pdata[i], &place))
			return fail(error, ERROR_INVALID,
				    "there is no node %s; declare it first, with NodeName",
				    (const char *)names->pdata[i]);
		node_draft *node = &g_array_index(self->nodes.drafts, node_draft, place);
		node->drained = true;
		if (!keys_set_line(SCOPE_NODE, node, line, error))
			return false;
	}
	return names;
}

/* Works out the counts that were left out from those that were given. */
static bool set_topology(node_config *node, const node_draft *draft, GError **error)
{
	uint64_t given_sockets = draft->sockets_per_board ? (uint64_t)draft->sockets_per_board *
								    MAX(draft->boards, 1)
							  : draft->sockets;
	if (!draft->cpus && !given_sockets && !draft->cores_per_socket && !draft->threads_per_core)
		return true;
	uint64_t threads = MAX(draft->threads_per_core, 1);
	uint64_t sockets = MAX(given_sockets, 1);
	uint64_t cores = MAX(draft->cores_per_socket, 1);
	if (draft->cpus && !draft->cores_per_socket)
		cores = draft->cpus / (sockets * threads);
	else if (draft->cpus && !given_sockets)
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

static bool nodes_finish(loader *self, GError **error)
{
	guint here = 0, declared_here = 0;
	for (guint i = 0; i < self->nodes.drafts->len; i++) {
		const node_draft *draft = &g_array_index(self->nodes.drafts, node_draft, i);
		node_config *node = NEW(node_config, .name = g_strdup(self->nodes.names->pdata[i]),
					.memory_mb = draft->memory_mb, .weight = draft->weight,
					.features = g_strsplit(draft->features, ",", -1));
		if (draft->drained)
			node->drain_reason =
				g_strdup(*draft->reason ? draft->reason : "State in the config");
		g_ptr_array_add(self->settings->nodes, node);
		g_hash_table_insert(self->settings->nodes_by_name, node->name, node);
		node->remote =
			network_is_remote(&self->settings->network, node->name, draft->place);
		here += !node->remote;
		declared_here += !node->remote && !draft->is_dynamic;
		node->is_virtual = here > 1;
		if (!set_topology(node, draft, error) ||
		    !gres_conf_for_node(self->gres, node->name, draft->gres, &node->gres, error)) {
			g_prefix_error(error, "%s: node %s: ", draft->origin, node->name);
			return false;
		}
	}
	/* The first node on this host keeps its hardware when others are created beside it. */
	FOR_POINTERS (node_config *, node, self->settings->nodes) {
		node->shares_host = !node->remote && here > 1;
		node->is_virtual = node->shares_host && (node->is_virtual || declared_here > 1);
	}
	return true;
}

/* PartitionName and NodeSet lines. */

#define IMPLICIT_PARTITION "main"

static void imply_partition(loader *self)
{
	if (self->partitions.drafts->len)
		return;
	partition_draft *all = draft_table_get(&self->partitions, IMPLICIT_PARTITION, NULL);
	all->nodelist = all->nodelist ? all->nodelist : "ALL";
}

static bool partitions_read_line(loader *self, const config_line *line, GError **error)
{
	if (line->verb)
		imply_partition(self);
	if (lacks_subject(&self->partitions, line))
		return true;
	partition_draft *partition =
		draft_table_get(&self->partitions, config_line_pair(line, 0)->value, error);
	if (!partition)
		return false;
	if (line->verb == LINE_CREATES || line->verb == LINE_DELETES) {
		*partition = self->partition_defaults;
		partition->nodelist = partition->nodelist ? partition->nodelist : "";
		partition->is_deleted = line->verb == LINE_DELETES;
	}
	partition->nodes_may_lack |= line->verb && config_line_value(line, "Nodes");
	bool was_default = partition->said.is_default;
	partition->origin = line->origin;
	if (!keys_set_line(SCOPE_PARTITION, partition, line, error))
		return false;
	if (was_default || !partition->said.is_default || partition == &self->partition_defaults)
		return true;
	FOR_ELEMENTS (partition_draft *, other, self->partitions.drafts)
		other->said.is_default = other == partition;
	return true;
}

static bool partitions_read_node_set(loader *self, const config_line *line, GError **error)
{
	node_set_draft *set =
		draft_table_get(&self->node_sets, config_line_pair(line, 0)->value, error);
	return set && keys_set_line(SCOPE_NODE_SET, set, line, error);
}

static bool add_node(const loader *self, const char *name, bitset *members, GError **error)
{
	uint32_t place = 0;
	if (!g_ascii_strcasecmp(name, "ALL"))
		bitset_add_range(members, 0, self->nodes.names->len);
	else if (draft_table_find(&self->nodes, name, &place))
		bitset_add(members, place);
	else
		return fail(error, ERROR_INVALID, "there is no node %s; declare it with NodeName",
			    name);
	return true;
}

static bool add_node_set(const loader *self, const node_set_draft *set, bitset *members,
			 GError **error)
{
	for (guint i = 0; *set->feature && i < self->settings->nodes->len; i++) {
		const node_config *node = self->settings->nodes->pdata[i];
		if (g_strv_contains((const char **)node->features, set->feature))
			bitset_add(members, i);
	}
	g_autoptr(GPtrArray) names = hostlist_expand(set->nodes, error);
	for (guint i = 0; names && i < names->len; i++) {
		if (!add_node(self, names->pdata[i], members, error))
			return false;
	}
	return names;
}

static bool find_nodes(const loader *self, const partition_draft *draft, partition_config *made,
		       GError **error)
{
	if (!draft->nodelist)
		return fail(error, ERROR_INVALID, "it has no Nodes; add Nodes=ALL or a list");
	g_autoptr(GPtrArray) names = hostlist_expand(draft->nodelist, error);
	if (!names)
		return false;
	const GArray *sets = self->node_sets.drafts;
	g_auto(bitset) members = { 0 };
	for (guint i = 0; i < names->len; i++) {
		uint32_t set = 0;
		GError **why = draft->nodes_may_lack ? NULL : error;
		bool added = draft_table_find(&self->node_sets, names->pdata[i], &set)
				     ? add_node_set(self, &g_array_index(sets, node_set_draft, set),
						    &members, why)
				     : add_node(self, names->pdata[i], &members, why);
		if (!added && !draft->nodes_may_lack)
			return false;
		if (!added && !made->lacking_node)
			made->lacking_node = g_strdup(names->pdata[i]);
	}
	for (int place = -1; (place = bitset_next(&members, place + 1)) >= 0;)
		g_array_append_val(made->nodes, place);
	return true;
}

/* A DEFAULT line may give every partition more than a short one allows. */
static int64_t default_time_of(const partition_config *draft)
{
	bool too_long = draft->default_time_s == DURATION_UNLIMITED ||
			draft->default_time_s > draft->max_time_s;
	return too_long && draft->max_time_s != DURATION_UNLIMITED ? draft->max_time_s
								   : draft->default_time_s;
}

static bool partitions_finish(loader *self, GError **error)
{
	imply_partition(self);
	partition_config *chosen = NULL;
	for (guint i = 0; i < self->partitions.drafts->len; i++) {
		const partition_draft *draft =
			&g_array_index(self->partitions.drafts, partition_draft, i);
		if (draft->is_deleted)
			continue;
		partition_config *partition = g_memdup2(&draft->said, sizeof(draft->said));
		partition->name = g_strdup(self->partitions.names->pdata[i]);
		partition->nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		partition->default_time_s = default_time_of(partition);
		partition->is_default = false;
		g_ptr_array_add(self->settings->partitions, partition);
		if (!find_nodes(self, draft, partition, error)) {
			g_prefix_error(error, "%s: partition %s: ", draft->origin, partition->name);
			return false;
		}
		chosen = draft->said.is_default || !chosen ? partition : chosen;
	}
	if (chosen)
		chosen->is_default = true;
	return true;
}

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
	while (line_kinds[kind].key && !config_line_starts_with(line, line_kinds[kind].key))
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
	g_free(partition->lacking_node);
	g_array_unref(partition->nodes);
	g_free(partition);
}

config *config_from_lines(const config_lines *list, GError **error)
{
	g_auto(loader) self = { .settings = g_new0(config, 1) };
	self.settings->nodes = g_ptr_array_new_with_free_func(free_node);
	self.settings->partitions = g_ptr_array_new_with_free_func(free_partition);
	self.settings->nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	keys_set_defaults(SCOPE_CLUSTER, self.settings);
	draft_table_init(&self.nodes, SCOPE_NODE, &self.node_defaults, sizeof(node_draft));
	draft_table_init(&self.node_sets, SCOPE_NODE_SET, &self.node_set_defaults,
			 sizeof(node_set_draft));
	draft_table_init(&self.partitions, SCOPE_PARTITION, &self.partition_defaults,
			 sizeof(partition_draft));

	FOR_POINTERS (const config_line *, line, list->lines) {
		if (!gres_conf_is_line(line) &&
		    !line_kinds[kind_of(line)].read(&self, line, error)) {
			g_prefix_error(error, "%s: ", line->origin);
			return NULL;
		}
	}
	if (!self.nodes.names->len)
		return fail_null(error, ERROR_INVALID, NO_NODES);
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
	g_autofree char *dynamic = g_strconcat(path, FOLDER_NODES_SUFFIX, NULL);
	if (!config_lines_add_file(list, path, error))
		return NULL;
	guint declared = list->lines->len;
	if (access(dynamic, F_OK) == 0 && !config_lines_add_file(list, dynamic, error))
		return NULL;
	for (guint i = declared; i < list->lines->len; i++)
		((config_line *)list->lines->pdata[i])->verb = LINE_CREATES;
	if (!config_declares_nodes(list))
		return fail_null(error, ERROR_INVALID, "%s: " NO_NODES, path);
	return config_from_lines(list, error);
}

void config_free(config *settings)
{
	if (!settings)
		return;
	keys_clear(settings);
	g_hash_table_unref(settings->nodes_by_name);
	g_ptr_array_unref(settings->nodes);
	g_ptr_array_unref(settings->partitions);
	g_free(settings);
}

bool config_declares_nodes(const config_lines *list)
{
	FOR_POINTERS (const config_line *, line, list->lines) {
		if (config_line_starts_with(line, "NodeName") && !gres_conf_is_line(line) &&
		    !is_default_line(config_line_pair(line, 0)->value))
			return true;
	}
	return false;
}

GPtrArray *config_find_idle_keys(const config_lines *list)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	FOR_POINTERS (const config_line *, line, list->lines) {
		gres_conf_note_idle(line, notes);
		for (guint k = 0; !gres_conf_is_line(line) && k < line->pairs->len; k++) {
			const char *name = config_line_pair(line, k)->key;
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
	return g_hash_table_lookup(settings->nodes_by_name, name);
}

const partition_config *config_find_partition(const config *settings, const char *name)
{
	FOR_POINTERS (const partition_config *, partition, settings->partitions) {
		if (!strcmp(partition->name, name))
			return partition;
	}
	return NULL;
}

char *config_describe_hardware(const node_config *node)
{
	const GArray *gpus = node->gres.gpus;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%u %u %u %" PRIu64 " %d%d%d%d%d%d", node->cpus, node->sockets,
			node->threads_per_core, node->memory_mb, node->remote, node->shares_host,
			node->is_virtual, node->gres.detects_nvidia, node->gres.detects_amd,
			gpus != NULL);
	for (guint i = 0; gpus && i < gpus->len; i++) {
		const declared_gpu *each = &g_array_index(gpus, declared_gpu, i);
		g_string_append_printf(text, " %s:%s:%d", each->type ? each->type : "",
				       each->file ? each->file : "", each->first_core);
	}
	return g_string_free(text, FALSE);
}
