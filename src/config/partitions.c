/* PartitionName and NodeSet lines. */
#include "base/bitset.h"
#include "base/duration.h"
#include "base/hostlist.h"
#include "config/loader.h"

#define IMPLICIT_PARTITION "main"

bool partitions_read_line(loader *self, const config_line *line, GError **error)
{
	partition_draft *partition =
		draft_table_get(&self->partitions, pair_at(line, 0)->value, error);
	if (!partition)
		return false;
	bool was_default = partition->is_default;
	partition->origin = line->origin;
	if (!keys_set_line(SCOPE_PARTITION, partition, line, error))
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

bool partitions_read_node_set(loader *self, const config_line *line, GError **error)
{
	node_set_draft *set = draft_table_get(&self->node_sets, pair_at(line, 0)->value, error);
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

static bool find_nodes(const loader *self, const char *list, GArray *places, GError **error)
{
	if (!list)
		return fail(error, ERROR_INVALID, "it has no Nodes; add Nodes=ALL or a list");
	g_autoptr(GPtrArray) names = hostlist_expand(list, error);
	if (!names)
		return false;
	const GArray *sets = self->node_sets.drafts;
	g_auto(bitset) members = { 0 };
	for (guint i = 0; i < names->len; i++) {
		uint32_t set = 0;
		bool added = draft_table_find(&self->node_sets, names->pdata[i], &set)
				     ? add_node_set(self, &g_array_index(sets, node_set_draft, set),
						    &members, error)
				     : add_node(self, names->pdata[i], &members, error);
		if (!added)
			return false;
	}
	for (int place = -1; (place = bitset_next(&members, place + 1)) >= 0;)
		g_array_append_val(places, place);
	return true;
}

/* A DEFAULT line may give every partition more than a short one allows. */
static int64_t default_time_of(const partition_draft *draft)
{
	bool too_long = draft->default_time_s == DURATION_UNLIMITED ||
			draft->default_time_s > draft->max_time_s;
	return too_long && draft->max_time_s != DURATION_UNLIMITED ? draft->max_time_s
								   : draft->default_time_s;
}

bool partitions_finish(loader *self, GError **error)
{
	if (!self->partitions.drafts->len) {
		partition_draft *all = draft_table_get(&self->partitions, IMPLICIT_PARTITION, NULL);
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
			.closed = draft->closed,
			.min_nodes = draft->min_nodes,
			.max_nodes = draft->max_nodes,
			.max_time_s = draft->max_time_s,
			.default_time_s = default_time_of(draft),
			.default_memory_per_cpu_mb = draft->default_memory_per_cpu_mb,
			.default_memory_per_node_mb = draft->default_memory_per_node_mb,
			.terms = draft->terms,
		};
		g_ptr_array_add(self->settings->partitions, partition);
		if (!find_nodes(self, draft->nodes, partition->nodes, error)) {
			g_prefix_error(error, "%s: partition %s: ", draft->origin, partition->name);
			return false;
		}
		chosen = draft->is_default ? i : chosen;
	}
	((partition_config *)self->settings->partitions->pdata[chosen])->is_default = true;
	return true;
}
