/* The keys for priority, backfill and accounts. */
#include "base/gres.h"
#include "config/keys.h"

#define LARGEST_TIER 65533
#define DEEPEST_BACKFILL 1000000

static const char *const priority_types[] = { "priority/basic", "priority/multifactor", NULL };
static const char *const scheduler_types[] = { "sched/builtin", "sched/backfill", NULL };
static const char *const backfill_orders[] = {
	[BACKFILL_ORDER_AUTO] = "auto",
	[BACKFILL_ORDER_URGENCY] = "urgency",
	[BACKFILL_ORDER_PRIORITY] = "priority",
	NULL,
};

/* The field is the whole scheduling_config. As in Slurm, each word implies `associations`. */
static bool parse_enforce(const key *row, const char *text, void *field, GError **error)
{
	static const char *const stricter[] = {
		"associations", "limits", "safe", "wckeys", "1", "2", NULL
	};
	static const char *const others[] = { "nojobs", "nosteps", "none", "0", NULL };
	scheduling_config *settings = field;
	settings->enforce_associations = settings->enforce_qos = false;
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_auto(GStrv) words = g_strsplit(lower, ",", -1);
	for (char **word = words; *word; word++) {
		if (is_word(*word, "qos") || is_word(*word, "all"))
			settings->enforce_associations = settings->enforce_qos = true;
		else if (g_strv_contains(stricter, *word))
			settings->enforce_associations = true;
		else if (!g_strv_contains(others, *word))
			return fail(error, ERROR_INVALID, "give associations, limits, qos or none");
	}
	return true;
}

static char *format_enforce(const key *row, const void *field)
{
	const scheduling_config *settings = field;
	if (!settings->enforce_associations)
		return g_strdup("none");
	return g_strdup(settings->enforce_qos ? "associations,limits,qos" : "associations,limits");
}

static bool parse_names(const key *row, const char *text, void *field, GError **error)
{
	*(const char **)field = !*text || is_word(text, "all") ? NULL : g_intern_string(text);
	return true;
}

/* The field is the whole partition_terms. */
static bool parse_both_priorities(const key *row, const char *text, void *field, GError **error)
{
	partition_terms *terms = field;
	if (!value_number.parse(row, text, &terms->tier, error))
		return false;
	terms->job_factor = terms->tier;
	return true;
}

static bool parse_node_weight(const key *row, const char *text, void *field, GError **error)
{
	return value_number.parse(row, is_word(text, "infinite") ? "4294967295" : text, field,
				  error);
}

static const value_type enforce = { parse_enforce, format_enforce };
static const value_type names = { parse_names };
static const value_type both_priorities = { parse_both_priorities };
static const value_type node_weight = { parse_node_weight };

#define WEIGHT(field) CLUSTER(scheduling.field), &value_number, "0", 0, UINT32_MAX

static bool parse_licenses(const key *row, const char *text, void *field, GError **error)
{
	g_autoptr(GArray) items = licenses_parse(text, error);
	*(const char **)field = items && items->len ? g_intern_string(text) : NULL;
	return items;
}

static const value_type licenses = { parse_licenses, value_format_text };

const key scheduling_keys[] = {
	{ "AccountingStorageEnforce", CLUSTER(scheduling), &enforce },
	{ "BackfillDepth", CLUSTER(scheduling.backfill_depth), &value_number, "1000", 1,
	  DEEPEST_BACKFILL },
	{ "BackfillOrder", CLUSTER(scheduling.backfill_order), &value_choice, "auto",
	  .words = backfill_orders },
	{ "Licenses", CLUSTER(scheduling.licenses), &licenses },
	{ "PriorityDecayHalfLife", CLUSTER(scheduling.half_life_s), &value_time, "7-0" },
	{ "PriorityFavorSmall", CLUSTER(scheduling.favor_small), &value_flag },
	{ "PriorityMaxAge", CLUSTER(scheduling.max_age_s), &value_time, "7-0" },
	{ "PriorityType", CLUSTER(scheduling.multifactor), &value_choice, "priority/multifactor",
	  .words = priority_types },
	{ "PriorityWeightAge", WEIGHT(age_weight) },
	{ "PriorityWeightFairshare", WEIGHT(fair_share_weight) },
	{ "PriorityWeightJobSize", WEIGHT(size_weight) },
	{ "PriorityWeightPartition", WEIGHT(partition_weight) },
	{ "PriorityWeightQOS", WEIGHT(qos_weight) },
	{ "SchedulerType", CLUSTER(scheduling.backfills), &value_choice, "sched/backfill",
	  .words = scheduler_types },

	{ "Weight", NODE(weight), &node_weight, "1", 0, UINT32_MAX },

	{ "AllowAccounts", PARTITION(terms.allow_accounts), &names },
	{ "AllowQos", PARTITION(terms.allow_qos), &names },
	{ "DenyAccounts", PARTITION(terms.deny_accounts), &names },
	{ "DenyQos", PARTITION(terms.deny_qos), &names },
	{ "Priority", PARTITION(terms), &both_priorities, "1", 0, LARGEST_TIER },
	{ "PriorityJobFactor", PARTITION(terms.job_factor), &value_number, NULL, 0, LARGEST_TIER },
	{ "PriorityTier", PARTITION(terms.tier), &value_number, NULL, 0, LARGEST_TIER },
	{ 0 },
};
