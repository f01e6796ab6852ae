/* A new key is a field, a row in a table, and a line in docs/configuration.md. */
#include "config/keys.h"

#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "config/values.h"

#define LARGEST_FIRST_JOB_ID (UINT32_MAX / 2)

/* The field is the whole config, because the value fills two of its members. */
static bool parse_ports(const key *row, const char *text, void *field, GError **error)
{
	uint64_t first = 0;
	uint64_t last = 0;
	const char *at = text + strcspn(text, "=");
	bool valid = !g_ascii_strncasecmp(text, "ports=", strlen("ports=")) && *at++ &&
		     number_scan(&at, UINT16_MAX, &first) && first && *at++ == '-' &&
		     number_parse(at, first, UINT16_MAX, &last);
	if (*text && !valid)
		return fail(error, ERROR_INVALID, "give a range, such as ports=12000-12999");
	config *settings = field;
	settings->first_port = (uint32_t)first;
	settings->last_port = (uint32_t)last;
	return true;
}

static char *format_ports(const void *field)
{
	const config *settings = field;
	return settings->first_port
		       ? g_strdup_printf("ports=%u-%u", settings->first_port, settings->last_port)
		       : g_strdup("(null)");
}

static bool parse_features(const key *row, const char *text, void *field, GError **error)
{
	g_auto(GStrv) names = g_strsplit(text, ",", -1);
	for (char **name = names; *name; name++) {
		/* The others are the operators of --constraint. */
		if (!**name || (*name)[strcspn(*name, " \t&|*!()[]")])
			return fail(error, ERROR_INVALID,
				    "give names with commas between them, such as fast,big");
	}
	*(const char **)field = text;
	return true;
}

/* Checked once all of the nodes are known. */
static bool parse_nodes(const key *row, const char *text, void *field, GError **error)
{
	*(const char **)field = text;
	return true;
}

static const value_type ports = { parse_ports, format_ports };
static const value_type features = { parse_features };
static const value_type nodes = { parse_nodes };

static const key general_keys[] = {
	{ "ClientGrace", CLUSTER(client_grace_s), &value_seconds, "30", 0, LONGEST_WAIT_S },
	{ "ClusterName", CLUSTER(cluster_name), &value_name, "slipway" },
	{ "DefMemPerCPU", CLUSTER(default_memory_per_cpu_mb), &value_default_memory },
	{ "DefMemPerNode", CLUSTER(default_memory_per_node_mb), &value_default_memory },
	{ "Epilog", CLUSTER(epilog), &value_path },
	{ "EpilogSlurmctld", CLUSTER(controller_epilog), &value_path },
	{ "FirstJobId", CLUSTER(first_job_id), &value_number, "1", 1, LARGEST_FIRST_JOB_ID },
	{ "JobRequeue", CLUSTER(job_requeue), &value_flag, "1" },
	{ "KillWait", CLUSTER(kill_wait_s), &value_seconds, "30", 0, LONGEST_WAIT_S },
	{ "MaxJobCount", CLUSTER(max_job_count), &value_number, "1000000", 1, QUEUE_MAX_JOBS },
	{ "MinJobAge", CLUSTER(min_job_age_s), &value_seconds, "300", 0, LONGEST_WAIT_S },
	{ "MpiParams", SCOPE_CLUSTER, 0, &ports },
	{ "Prolog", CLUSTER(prolog), &value_path },
	{ "PrologEpilogTimeout", CLUSTER(hook_timeout_s), &value_seconds, "300", 1,
	  LONGEST_WAIT_S },
	{ "PrologSlurmctld", CLUSTER(controller_prolog), &value_path },
	{ "SlurmdTimeout", CLUSTER(node_timeout_s), &value_seconds, "300", 0, LONGEST_WAIT_S },
	{ "TreeWidth", CLUSTER(tree_width), &value_number, "16", 1, CLUSTER_MAX_NODES },

	{ "CPUs", NODE(cpus), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "CoresPerSocket", NODE(cores_per_socket), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "Feature", NODE(features), &features },
	{ "Features", NODE(features), &features, "" },
	{ "RealMemory", NODE(memory_mb), &value_memory, NULL, 1 },
	{ "Sockets", NODE(sockets), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "ThreadsPerCore", NODE(threads_per_core), &value_number, NULL, 1, NODE_MAX_CPUS },

	{ "Default", PARTITION(is_default), &value_flag },
	{ "DefaultTime", PARTITION(default_time_s), &value_time },
	{ "MaxTime", PARTITION(max_time_s), &value_time, "UNLIMITED" },
	{ "Nodes", PARTITION(nodes), &nodes },
	{ "State", PARTITION(up), &value_state, "UP" },
	{ 0 },
};

static const key *const tables[] = { general_keys, gpu_keys, NULL };

#define FOR_KEYS(row)                                                                              \
	for (const key *const *table = tables; *table; table++)                                    \
		for (const key *(row) = *table; (row)->name; (row)++)

static const char *const places[] = {
	[SCOPE_CLUSTER] = "a line of its own",
	[SCOPE_NODE] = "a line that starts with NodeName",
	[SCOPE_PARTITION] = "a line that starts with PartitionName",
};

void keys_set_defaults(key_scope scope, void *target)
{
	FOR_KEYS (row) {
		if (row->scope == scope && row->preset)
			row->type->parse(row, row->preset, (char *)target + row->offset, NULL);
	}
}

void keys_clear(config *settings)
{
	FOR_KEYS (row) {
		if (row->scope == SCOPE_CLUSTER && row->type->clear)
			row->type->clear((char *)settings + row->offset);
	}
}

bool keys_set(key_scope scope, void *target, const config_pair *pair, GError **error)
{
	const key *elsewhere = NULL;
	FOR_KEYS (row) {
		if (!is_word(pair->key, row->name))
			continue;
		if (row->scope != scope) {
			elsewhere = row;
			continue;
		}
		if (row->type->parse(row, pair->value, (char *)target + row->offset, error))
			return true;
		g_prefix_error(error, "%s=%.80s: ", row->name, pair->value);
		return false;
	}
	if (is_word(pair->key, "NodeName") || is_word(pair->key, "PartitionName"))
		return fail(error, ERROR_INVALID, "%s must start a line", pair->key);
	if (elsewhere)
		return fail(error, ERROR_INVALID,
			    "%s has no effect on this line; remove it, or put it on %s",
			    elsewhere->name, places[elsewhere->scope]);
	return fail(error, ERROR_INVALID,
		    "%.80s is not a key that has an effect here; correct or remove it", pair->key);
}

void config_list(const config *settings,
		 void (*visit)(const char *key, const char *value, void *context), void *context)
{
	FOR_KEYS (row) {
		if (row->scope != SCOPE_CLUSTER)
			continue;
		g_autofree char *value = row->type->format((const char *)settings + row->offset);
		visit(row->name, value, context);
	}
}
