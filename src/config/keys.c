/* A new key is a field, a row in `keys`, and a line in docs/configuration.md. */
#include "config/keys.h"

#include <inttypes.h>
#include <string.h>

#include "base/duration.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/size.h"

#define LARGEST_FIRST_JOB_ID (UINT32_MAX / 2)
#define LONGEST_WAIT_S ((uint32_t)INT32_MAX)

typedef struct key key;

typedef struct {
	/* A failure's message completes "KEY=VALUE: ". */
	bool (*parse)(const key *row, const char *text, void *field, GError **error);
	char *(*format)(const void *field); /* for the cluster's keys */
} value_type;

struct key {
	const char *name;
	key_scope scope;
	size_t offset;
	const value_type *type;
	const char *preset;
	uint32_t min, max; /* of a number */
};

static bool is_word(const char *text, const char *word)
{
	return !g_ascii_strcasecmp(text, word);
}

static bool parse_number(const key *row, const char *text, void *field, GError **error)
{
	return number_parse_u32(text, row->min, row->max, field) ||
	       fail(error, ERROR_INVALID, "give a whole number from %u to %u", row->min, row->max);
}

static char *format_number(const void *field)
{
	return g_strdup_printf("%u", *(const uint32_t *)field);
}

static char *format_seconds(const void *field)
{
	return g_strdup_printf("%u sec", *(const uint32_t *)field);
}

static bool parse_flag(const key *row, const char *text, void *field, GError **error)
{
	bool yes = is_word(text, "yes") || is_word(text, "true") || is_word(text, "1");
	if (!yes && !is_word(text, "no") && !is_word(text, "false") && !is_word(text, "0"))
		return fail(error, ERROR_INVALID, "give YES or NO");
	*(bool *)field = yes;
	return true;
}

static char *format_flag(const void *field)
{
	return g_strdup(*(const bool *)field ? "1" : "0");
}

static bool parse_state(const key *row, const char *text, void *field, GError **error)
{
	*(bool *)field = is_word(text, "up");
	return *(bool *)field || is_word(text, "down") ||
	       fail(error, ERROR_INVALID, "give UP or DOWN");
}

static bool parse_memory(const key *row, const char *text, void *field, GError **error)
{
	uint64_t *mb = field;
	return (size_parse_mb(text, mb) && *mb >= row->min) ||
	       fail(error, ERROR_INVALID, "give an amount of memory, such as 16000 (MB) or 16G");
}

static char *format_memory(const void *field)
{
	uint64_t mb = *(const uint64_t *)field;
	return mb ? g_strdup_printf("%" PRIu64, mb) : g_strdup("UNLIMITED");
}

static bool parse_default_memory(const key *row, const char *text, void *field, GError **error)
{
	return parse_memory(row, is_word(text, "unlimited") ? "0" : text, field, error);
}

static bool parse_time(const key *row, const char *text, void *field, GError **error)
{
	return duration_parse(text, field) ||
	       fail(error, ERROR_INVALID, "give minutes, [DAYS-]HH:MM:SS or UNLIMITED");
}

static void replace_text(char **field, const char *text)
{
	g_free(*field);
	*field = g_strdup(text);
}

static bool parse_name(const key *row, const char *text, void *field, GError **error)
{
	if (!config_check_name(text, error))
		return false;
	replace_text(field, text);
	return true;
}

static bool parse_program(const key *row, const char *text, void *field, GError **error)
{
	if (*text && !g_path_is_absolute(text))
		return fail(error, ERROR_INVALID, "give a path that starts with '/'");
	replace_text(field, *text ? text : NULL);
	return true;
}

static char *format_text(const void *field)
{
	const char *text = *(char *const *)field;
	return g_strdup(text ? text : "(null)");
}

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

static bool parse_gres(const key *row, const char *text, void *field, GError **error)
{
	const char *count = !*text ? "0" : is_word(text, "gpu") ? "1" : NULL;
	if (!g_ascii_strncasecmp(text, "gpu:", strlen("gpu:")))
		count = text + strlen("gpu:");
	return (count && number_parse_u32(count, 0, NODE_MAX_GPUS, field)) ||
	       fail(error, ERROR_INVALID, "give gpu:COUNT, with no type and at most %u",
		    NODE_MAX_GPUS);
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

static const value_type number = { parse_number, format_number };
static const value_type seconds = { parse_number, format_seconds };
static const value_type flag = { parse_flag, format_flag };
static const value_type state = { parse_state };
static const value_type memory = { parse_memory };
static const value_type default_memory = { parse_default_memory, format_memory };
static const value_type time_limit = { parse_time };
static const value_type plain_name = { parse_name, format_text };
static const value_type program = { parse_program, format_text };
static const value_type ports = { parse_ports, format_ports };
static const value_type gres = { parse_gres };
static const value_type features = { parse_features };
static const value_type nodes = { parse_nodes };

#define CLUSTER(field) SCOPE_CLUSTER, offsetof(config, field)
#define NODE(field) SCOPE_NODE, offsetof(node_draft, field)
#define PARTITION(field) SCOPE_PARTITION, offsetof(partition_draft, field)

static const key keys[] = {
	{ "ClientGrace", CLUSTER(client_grace_s), &seconds, "30", 0, LONGEST_WAIT_S },
	{ "ClusterName", CLUSTER(cluster_name), &plain_name, "slipway" },
	{ "DefMemPerCPU", CLUSTER(default_memory_per_cpu_mb), &default_memory },
	{ "DefMemPerNode", CLUSTER(default_memory_per_node_mb), &default_memory },
	{ "Epilog", CLUSTER(epilog), &program },
	{ "EpilogSlurmctld", CLUSTER(controller_epilog), &program },
	{ "FirstJobId", CLUSTER(first_job_id), &number, "1", 1, LARGEST_FIRST_JOB_ID },
	{ "JobRequeue", CLUSTER(job_requeue), &flag, "1" },
	{ "KillWait", CLUSTER(kill_wait_s), &seconds, "30", 0, LONGEST_WAIT_S },
	{ "MaxJobCount", CLUSTER(max_job_count), &number, "1000000", 1, QUEUE_MAX_JOBS },
	{ "MinJobAge", CLUSTER(min_job_age_s), &seconds, "300", 0, LONGEST_WAIT_S },
	{ "MpiParams", SCOPE_CLUSTER, 0, &ports },
	{ "Prolog", CLUSTER(prolog), &program },
	{ "PrologEpilogTimeout", CLUSTER(hook_timeout_s), &seconds, "300", 1, LONGEST_WAIT_S },
	{ "PrologSlurmctld", CLUSTER(controller_prolog), &program },
	{ "SlurmdTimeout", CLUSTER(node_timeout_s), &seconds, "300", 0, LONGEST_WAIT_S },
	{ "TreeWidth", CLUSTER(tree_width), &number, "16", 1, CLUSTER_MAX_NODES },

	{ "CPUs", NODE(cpus), &number, NULL, 1, NODE_MAX_CPUS },
	{ "CoresPerSocket", NODE(cores_per_socket), &number, NULL, 1, NODE_MAX_CPUS },
	{ "Feature", NODE(features), &features },
	{ "Features", NODE(features), &features, "" },
	{ "Gres", NODE(gpus), &gres },
	{ "RealMemory", NODE(memory_mb), &memory, NULL, 1 },
	{ "Sockets", NODE(sockets), &number, NULL, 1, NODE_MAX_CPUS },
	{ "ThreadsPerCore", NODE(threads_per_core), &number, NULL, 1, NODE_MAX_CPUS },

	{ "Default", PARTITION(is_default), &flag },
	{ "DefaultTime", PARTITION(default_time_s), &time_limit },
	{ "MaxTime", PARTITION(max_time_s), &time_limit, "UNLIMITED" },
	{ "Nodes", PARTITION(nodes), &nodes },
	{ "State", PARTITION(up), &state, "UP" },
};

static const char *const places[] = {
	[SCOPE_CLUSTER] = "a line of its own",
	[SCOPE_NODE] = "a line that starts with NodeName",
	[SCOPE_PARTITION] = "a line that starts with PartitionName",
};

void keys_set_defaults(key_scope scope, void *target)
{
	for (const key *row = keys; row < keys + G_N_ELEMENTS(keys); row++) {
		if (row->scope == scope && row->preset)
			row->type->parse(row, row->preset, (char *)target + row->offset, NULL);
	}
}

bool keys_set(key_scope scope, void *target, const config_pair *pair, GError **error)
{
	const key *elsewhere = NULL;
	for (const key *row = keys; row < keys + G_N_ELEMENTS(keys); row++) {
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
	for (const key *row = keys; row < keys + G_N_ELEMENTS(keys); row++) {
		if (row->scope != SCOPE_CLUSTER)
			continue;
		g_autofree char *value = row->type->format((const char *)settings + row->offset);
		visit(row->name, value, context);
	}
}
