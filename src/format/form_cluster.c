/* The JSON of sinfo, and of scontrol's nodes and partitions. */
#include "format/document.h"

static const NodeRecord *node_of(const row *at)
{
	return at->cluster->nodes[*at->places];
}

/* These two split "IDLE+DRAIN". */
static json_t *base_state(const row *at, cell value)
{
	g_autofree char *word = g_ascii_strdown(value.text, (gssize)strcspn(value.text, "+"));
	return json_string(word);
}

static json_t *state_flags(const row *at, cell value)
{
	const char *plus = strchr(value.text, '+');
	g_autofree char *list = g_strdelimit(g_strdup(plus ? plus + 1 : ""), "+", ',');
	return as_words(at, cell_text(list));
}

static json_t *idle_cpus(const row *at, cell value)
{
	const NodeRecord *node = node_of(at);
	return json_integer(node->cpus - MIN(node->used_cpus, node->cpus));
}

static json_t *current_watts(const row *at, cell value)
{
	return node_of(at)->has_current_watts ? json_integer(node_of(at)->current_watts)
					      : json_null();
}

static json_t *partition_flags(const row *at, cell value)
{
	return as_words(at, cell_text(at->partition->is_default ? "default" : NULL));
}

static const json_key node_keys[] = {
	{ "name", "NodeList", as_text },
	{ "state", "StateFlags", base_state },
	{ "state_flags", "StateFlags", state_flags },
	{ "active_features", "features_act", as_text },
	{ "address", "NodeAddr", as_text },
	{ "alloc_cpus", "AllocCPUs", as_count },
	{ "alloc_memory", "AllocMem", as_count },
	{ "cluster", "Cluster", as_text },
	{ "cores", "Cores", as_count },
	{ "cpus", "CPUs", as_count },
	{ "current_watts", NULL, current_watts },
	{ "features", "Features", as_text },
	{ "gres", "Gres", as_text },
	{ "gres_used", "GresUsed", as_text },
	{ "hostname", "NodeHost", as_text },
	{ "idle_cpus", NULL, idle_cpus },
	{ "partitions", "Partitions", as_words },
	{ "real_memory", "Memory", as_count },
	{ "reason", "Reason", as_text },
	{ "reason_changed_at", "TimeStamp", as_epoch },
	{ "reason_set_by_user", "User", as_name },
	{ "slurmd_start_time", "SlurmdStartTime", as_epoch },
	{ "sockets", "Sockets", as_count },
	{ "threads", "Threads", as_count },
	{ "tres", "TRES", as_text },
	{ "tres_used", "AllocTRES", as_text },
	{ "weight", "Weight", as_number },
	{ NULL },
};

static const json_key partition_keys[] = {
	{ "name", "PartitionName", as_text },
	{ "state", "PartitionState", as_text },
	{ "cluster", "Cluster", as_text },
	{ "default_time_limit", "DefaultTime", as_minutes },
	{ "flags", NULL, partition_flags },
	{ "max_time_limit", "Time", as_minutes },
	{ "maximum_nodes_per_job", "MaxNodes", as_number },
	{ "min_nodes_per_job", "MinNodes", as_count },
	{ "nodes", "NodeList", as_text },
	{ "priority_job_factor", "PriorityJobFactor", as_number },
	{ "priority_tier", "PriorityTier", as_number },
	{ "total_cpus", "TotalCPUs", as_count },
	{ "total_nodes", "Nodes", as_count },
	{ "tres", "TRES", as_text },
	{ NULL },
};

const json_form node_form = { "nodes", node_fields, node_keys };
const json_form partition_form = { "partitions", node_fields, partition_keys };
