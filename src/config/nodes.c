/* NodeName and DownNodes lines. */
#include "base/hostlist.h"
#include "base/limits.h"
#include "config/loader.h"

bool nodes_read_line(loader *self, const config_line *line, GError **error)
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
		node_draft *node = draft_table_get(&self->nodes, name, error);
		if (!node || !keys_set_line(SCOPE_NODE, node, line, error))
			return false;
		node->origin = line->origin;
	}
	return true;
}

bool nodes_read_down_line(loader *self, const config_line *line, GError **error)
{
	g_autoptr(GPtrArray) names = hostlist_expand(pair_at(line, 0)->value, error);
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

static void find_neighbours(const GPtrArray *nodes)
{
	guint here = 0;
	for (guint i = 0; i < nodes->len; i++)
		here += !((const node_config *)nodes->pdata[i])->remote;
	for (guint i = 0; i < nodes->len; i++) {
		node_config *node = nodes->pdata[i];
		node->shares_host = !node->remote && here > 1;
	}
}

bool nodes_finish(loader *self, GError **error)
{
	for (guint i = 0; i < self->nodes.drafts->len; i++) {
		const node_draft *draft = &g_array_index(self->nodes.drafts, node_draft, i);
		node_config *node = g_new(node_config, 1);
		*node = (node_config){ .name = g_strdup(self->nodes.names->pdata[i]),
				       .memory_mb = draft->memory_mb,
				       .weight = draft->weight,
				       .features = g_strsplit(draft->features, ",", -1) };
		if (draft->drained)
			node->drain_reason =
				g_strdup(*draft->reason ? draft->reason : "State in the config");
		g_ptr_array_add(self->settings->nodes, node);
		node->remote =
			network_is_remote(&self->settings->network, node->name, draft->place);
		if (!set_topology(node, draft, error) ||
		    !gres_conf_for_node(self->gres, node->name, draft->gres, &node->gres, error)) {
			g_prefix_error(error, "%s: node %s: ", draft->origin, node->name);
			return false;
		}
	}
	find_neighbours(self->settings->nodes);
	return true;
}
