/* The table of slurm.conf's keys. One row gives a key's scope, its field, its type, its default and
 * its range, and parsing, defaults, freeing and `scontrol show config` all follow from it.
 *
 * A new key is a field, a row in a table, and a line in docs/configuration.md. */
#include "config/keys.h"

#include "base/duration.h"
#include "base/number.h"
#include "base/text.h"
#include "config/gres_conf.h"

#define HIGHEST_PRICE 1000000
#define HIGHEST_INTENSITY 10000
#define HOUR_S INT64_C(3600)
#define LARGEST_ARRAY 4000001
#define LARGEST_FIRST_JOB_ID (UINT32_MAX / 2)

static char *format_secret(const key *row, const void *field)
{
	return g_strdup(*(char *const *)field ? "(hidden)" : "(null)");
}

static bool parse_reconfig_flags(const key *row, const char *text, void *field, GError **error)
{
	return g_regex_match_simple("^(Keep(PartInfo|PartState|PowerSaveSettings)(,|$))*$", text,
				    G_REGEX_CASELESS, 0)
		       ? value_text.parse(row, text, field, error)
		       : fail(error, ERROR_INVALID, "give KeepPartInfo or KeepPartState");
}

/* The others are about federations and the depth of a search, neither of which exists here. */
static bool parse_dependencies(const key *row, const char *text, void *field, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	*(bool *)field = false;
	for (char **word = words; *word; word++) {
		if (is_word(*word, "kill_invalid_depend"))
			*(bool *)field = true;
		else if (!is_word(*word, "disable_remote_singleton") &&
			 !g_str_has_prefix(*word, "max_depend_depth="))
			return fail(error, ERROR_INVALID, "give kill_invalid_depend, or nothing");
	}
	return true;
}

static char *format_dependencies(const key *row, const void *field)
{
	return g_strdup(*(const bool *)field ? "kill_invalid_depend" : "(null)");
}

/* As in slurmdbd.conf, a bare number counts months, and a unit may be cut short. */
static bool parse_age(const key *row, const char *text, void *field, GError **error)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "months", HOUR_S * 24 * 31 },
		      { "days", HOUR_S * 24 },
		      { "hours", HOUR_S },
		      { "seconds", 1 } };
	const char *unit = is_word(text, "none") ? "0" : text;
	uint64_t count = 0;
	bool counted = number_scan(&unit, DURATION_MAX_S, &count);
	for (size_t i = 0; counted && i < G_N_ELEMENTS(units); i++) {
		if (!g_ascii_strncasecmp(unit, units[i].name, strlen(unit))) {
			*(int64_t *)field = MIN((int64_t)count * units[i].seconds, DURATION_MAX_S);
			return true;
		}
	}
	return fail(error, ERROR_INVALID,
		    "give an age, such as 12months, 30days or 6hours, or NONE");
}

static char *format_age(const key *row, const void *field)
{
	int64_t seconds = *(const int64_t *)field;
	return seconds ? duration_format(seconds) : g_strdup("NONE");
}

static const char *const methods[] = {
	[CONTAINMENT_AUTO] = "auto",
	[CONTAINMENT_CGROUP] = "cgroup",
	[CONTAINMENT_SAMPLING] = "sampling",
	NULL,
};

/* Slurm's list, as in "task=30,energy=10", where a bare number is the tasks'. */
static bool parse_frequency(const key *row, const char *text, void *field, GError **error)
{
	static const char *const others[] = { "energy", "network", "filesystem", NULL };
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_auto(GStrv) items = g_strsplit(*lower ? lower : ",", ",", -1);
	for (char **item = items; *item; item++) {
		char *number = strchr(*item, '=');
		if (number)
			*number++ = '\0';
		bool is_ours = !number || !strcmp(*item, "task");
		uint32_t seconds = 0;
		if ((!is_ours && !g_strv_contains(others, *item)) ||
		    !number_parse_u32(number ? number : *item, 0, row->max, &seconds))
			return fail(error, ERROR_INVALID,
				    "give seconds from 0 to %u, as in 30 or task=30", row->max);
		if (is_ours)
			*(uint32_t *)field = seconds * 1000;
	}
	return true;
}

static char *format_frequency(const key *row, const void *field)
{
	return g_strdup_printf("%u", *(const uint32_t *)field / 1000);
}

/* The text is kept, since gres.conf has a say in what it means. */
static bool parse_gres(const key *row, const char *text, void *field, GError **error)
{
	g_autoptr(GArray) items = gres_conf_parse_key(text, error);
	*(const char **)field = text;
	return items != NULL;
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

static char *format_ports(const key *row, const void *field)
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

/* For a draft, whose text is checked once all of the lines are known. */
static bool parse_borrowed(const key *row, const char *text, void *field, GError **error)
{
	*(const char **)field = text;
	return true;
}

static bool parse_node_state(const key *row, const char *text, void *field, GError **error)
{
	static const char *const in_service[] = { "UNKNOWN", "IDLE", "CLOUD", NULL };
	static const char *const out[] = { "DOWN", "DRAIN", "FAIL", "FAILING", "FUTURE", NULL };
	g_autofree char *word = g_ascii_strup(text, -1);
	*(bool *)field = g_strv_contains(out, word);
	return *(bool *)field || g_strv_contains(in_service, word) ||
	       fail(error, ERROR_INVALID, "give UNKNOWN, DRAIN or DOWN");
}

/* The field is the whole draft, because the value fills two of its members. */
static bool parse_partition_state(const key *row, const char *text, void *field, GError **error)
{
	partition_config *partition = &((partition_draft *)field)->said;
	partition->up = is_word(text, "up") || is_word(text, "drain");
	partition->closed = is_word(text, "drain") || is_word(text, "inactive");
	return partition->up || partition->closed || is_word(text, "down") ||
	       fail(error, ERROR_INVALID, "give UP, DOWN, DRAIN or INACTIVE");
}

/* A site's figure may be above what this controller takes. */
static bool parse_capped(const key *row, const char *text, void *field, GError **error)
{
	uint32_t *count = field;
	if (!number_parse_u32(text, row->min, UINT32_MAX, count))
		return fail(error, ERROR_INVALID, "give a whole number, from %u up", row->min);
	*count = MIN(*count, row->max);
	return true;
}

static bool parse_default_time(const key *row, const char *text, void *field, GError **error)
{
	*(int64_t *)field = 0;
	return is_word(text, "none") || value_time.parse(row, text, field, error);
}

/* libpq checks it, and a failure here would repeat the value. */
static const value_type secret = { value_parse_text, format_secret, value_clear_text };
static const value_type reconfig_flags = { parse_reconfig_flags, value_format_text,
					   value_clear_text };
static const value_type dependencies = { parse_dependencies, format_dependencies };
static const value_type age = { parse_age, format_age };
static const value_type frequency = { parse_frequency, format_frequency };
static const value_type gres = { parse_gres };
static const value_type capped = { parse_capped, value_format_number };
static const value_type default_time = { parse_default_time };
static const value_type partition_state = { parse_partition_state };
static const value_type ports = { parse_ports, format_ports };
static const value_type features = { parse_features };
static const value_type borrowed = { parse_borrowed };
static const value_type node_state = { parse_node_state };

static const key general_keys[] = {
	{ SECRET_KEY, CLUSTER(accounting.database), &secret },
	{ "AllowedSwapSpace", CLUSTER(containment.swap_percent), &value_number, "0", 0, 10000 },
	{ "ClientGrace", CLUSTER(client_grace_s), &value_seconds, "30", 0, LONGEST_WAIT_S },
	{ "ClusterName", CLUSTER(cluster_name), &value_name, "slipway" },
	{ "ConstrainRAMSpace", CLUSTER(containment.limits_memory), &value_flag, "YES" },
	{ "Containment", CLUSTER(containment.method), &value_choice, "auto", .words = methods },
	{ "DefMemPerCPU", CLUSTER(default_memory_per_cpu_mb), &value_default_memory },
	{ "DefMemPerNode", CLUSTER(default_memory_per_node_mb), &value_default_memory },
	{ "DependencyParameters", CLUSTER(kill_invalid_depend), &dependencies },
	{ "EnergyCarbonIntensity", CLUSTER(accounting.co2_g_per_kwh), &value_real, "0", 0,
	  HIGHEST_INTENSITY },
	{ "EnergyCurrency", CLUSTER(accounting.currency), &value_text },
	{ "EnergyPrice", CLUSTER(accounting.price_per_kwh), &value_real, "0", 0, HIGHEST_PRICE },
	{ "Epilog", CLUSTER(epilog), &value_path },
	{ "EpilogSlurmctld", CLUSTER(controller_epilog), &value_path },
	{ "FirstJobId", CLUSTER(first_job_id), &value_number, "1", 1, LARGEST_FIRST_JOB_ID },
	{ "JobAcctGatherFrequency", CLUSTER(containment.sample_ms), &frequency, "1", 0, 86400 },
	{ "JobRequeue", CLUSTER(job_requeue), &value_flag, "1" },
	{ "KillWait", CLUSTER(kill_wait_s), &value_seconds, "30", 0, LONGEST_WAIT_S },
	{ "MailDomain", CLUSTER(mail_domain), &value_text },
	{ "MailProg", CLUSTER(mail_program), &value_path },
	{ "MaxArraySize", CLUSTER(max_array_size), &value_number, "1000001", 0, LARGEST_ARRAY },
	{ "MaxJobCount", CLUSTER(max_job_count), &capped, "1000000", 1, QUEUE_MAX_JOBS },
	{ "MinJobAge", CLUSTER(min_job_age_s), &value_seconds, "300", 0, LONGEST_WAIT_S },
	{ "MpiParams", SCOPE_CLUSTER, 0, &ports },
	{ "Prolog", CLUSTER(prolog), &value_path },
	{ "PrologEpilogTimeout", CLUSTER(hook_timeout_s), &value_seconds, "300", 1,
	  LONGEST_WAIT_S },
	{ "PrologSlurmctld", CLUSTER(controller_prolog), &value_path },
	{ "PurgeJobAfter", CLUSTER(purge_job_after_s), &age },
	{ "ReconfigFlags", CLUSTER(reconfig_flags), &reconfig_flags },
	{ "RestartAgents", CLUSTER(restart_agents), &value_flag, "YES" },
	{ "SlurmdTimeout", CLUSTER(node_timeout_s), &value_seconds, "300", 0, LONGEST_WAIT_S },
	{ "TreeWidth", CLUSTER(tree_width), &value_number, "16", 1, CLUSTER_MAX_NODES },

	{ "Boards", NODE(boards), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "CPUs", NODE(cpus), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "CoresPerSocket", NODE(cores_per_socket), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "Feature", NODE(features), &features },
	{ "Features", NODE(features), &features, "" },
	{ "Gres", NODE(gres), &gres },
	{ "Procs", NODE(cpus), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "RealMemory", NODE(memory_mb), &value_memory, NULL, 1 },
	{ "Reason", NODE(reason), &borrowed, "" },
	{ "Sockets", NODE(sockets), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "SocketsPerBoard", NODE(sockets_per_board), &value_number, NULL, 1, NODE_MAX_CPUS },
	{ "State", NODE(drained), &node_state },
	{ "ThreadsPerCore", NODE(threads_per_core), &value_number, NULL, 1, NODE_MAX_CPUS },

	{ "Feature", SCOPE_NODE_SET, offsetof(node_set_draft, feature), &borrowed, "" },
	{ "Nodes", SCOPE_NODE_SET, offsetof(node_set_draft, nodes), &borrowed, "" },

	{ "DefMemPerCPU", PARTITION(default_memory_per_cpu_mb), &value_default_memory },
	{ "DefMemPerNode", PARTITION(default_memory_per_node_mb), &value_default_memory },
	{ "Default", PARTITION(is_default), &value_flag },
	{ "DefaultTime", PARTITION(default_time_s), &default_time },
	{ "MaxNodes", PARTITION(max_nodes), &value_limit, NULL, 0, UINT32_MAX },
	{ "MinNodes", PARTITION(min_nodes), &value_number, NULL, 0, CLUSTER_MAX_NODES },
	{ "MaxTime", PARTITION(max_time_s), &value_time, "UNLIMITED" },
	{ "Nodes", SCOPE_PARTITION, offsetof(partition_draft, nodelist), &borrowed },
	{ "State", SCOPE_PARTITION, 0, &partition_state, "UP" },
	{ 0 },
};

static const key *const tables[] = { general_keys, energy_keys,  scheduling_keys,
				     network_keys, sharing_keys, NULL };

#define FOR_KEYS(row)                                                                              \
	for (const key *const *table = tables; *table; table++)                                    \
		for (const key *(row) = *table; (row)->name; (row)++)

static const char *const places[] = {
	[SCOPE_CLUSTER] = "a line of its own",
	[SCOPE_NODE] = "a line that starts with NodeName",
	[SCOPE_PARTITION] = "a line that starts with PartitionName",
	[SCOPE_NODE_SET] = "a line that starts with NodeSet",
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

static const key *find_key(key_scope scope, const char *name)
{
	FOR_KEYS (row) {
		if (row->scope == scope && is_word(name, row->name))
			return row;
	}
	return NULL;
}

const char *keys_why_idle(key_scope scope, const char *name)
{
	return find_key(scope, name) ? NULL : foreign_reason(scope, name);
}

static bool refuse_key(key_scope scope, const char *name, GError **error)
{
	if (is_word(name, "NodeName") || is_word(name, "PartitionName"))
		return fail(error, ERROR_INVALID, "%s must start a line", name);
	for (key_scope other = 0; other < G_N_ELEMENTS(places); other++) {
		if (find_key(other, name) || foreign_reason(other, name))
			return fail(error, ERROR_INVALID,
				    "%s has no effect on this line; remove it, or put it on %s",
				    name, places[other]);
	}
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	FOR_KEYS (row) {
		if (row->scope == scope)
			g_ptr_array_add(names, g_strdup(row->name));
	}
	g_ptr_array_add(names, g_strdup("NodeName"));
	g_ptr_array_add(names, g_strdup("PartitionName"));
	foreign_add_names(scope, names);
	const char *meant = text_nearest(name, (const char **)names->pdata, names->len);
	if (meant)
		return fail(error, ERROR_INVALID, "there is no key %s; did you mean %s?", name,
			    meant);
	return fail(error, ERROR_INVALID, "there is no key %.80s; correct or remove it", name);
}

bool keys_set_line(key_scope scope, void *target, const config_line *line, GError **error)
{
	for (guint i = scope == SCOPE_CLUSTER ? 0 : 1; i < line->pairs->len; i++) {
		const config_pair *pair = &g_array_index(line->pairs, config_pair, i);
		const key *row = find_key(scope, pair->key);
		if (!row && !foreign_reason(scope, pair->key))
			return refuse_key(scope, pair->key, error);
		if (row &&
		    !row->type->parse(row, pair->value, (char *)target + row->offset, error)) {
			g_prefix_error(error, "%s=%.80s: ", row->name, pair->value);
			return false;
		}
	}
	return true;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const key *const *)a)->name, (*(const key *const *)b)->name);
}

void config_list(const config *settings,
		 void (*visit)(const char *key, const char *value, void *context), void *context)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	FOR_KEYS (row) {
		if (row->scope == SCOPE_CLUSTER)
			g_ptr_array_add(rows, (void *)row);
	}
	g_ptr_array_sort(rows, by_name);
	FOR_POINTERS (const key *, row, rows) {
		g_autofree char *value =
			row->type->format(row, (const char *)settings + row->offset);
		visit(row->name, value, context);
	}
}
