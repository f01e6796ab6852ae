#include "config/containment.h"

#include <string.h>

#include "base/number.h"
#include "config/values.h"

static const char *const methods[] = {
	[CONTAINMENT_AUTO] = "auto",
	[CONTAINMENT_CGROUP] = "cgroup",
	[CONTAINMENT_SAMPLING] = "sampling",
	NULL,
};

static bool parse_method(const key *row, const char *text, void *field, GError **error)
{
	int chosen = value_choose(methods, text, error);
	*(containment_choice *)field = (containment_choice)MAX(chosen, 0);
	return chosen >= 0;
}

static char *format_method(const void *field)
{
	return g_strdup(methods[*(const containment_choice *)field]);
}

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

static char *format_frequency(const void *field)
{
	return g_strdup_printf("%u", *(const uint32_t *)field / 1000);
}

static const value_type method = { parse_method, format_method };
static const value_type frequency = { parse_frequency, format_frequency };

const key containment_keys[] = {
	{ "AllowedSwapSpace", CLUSTER(containment.swap_percent), &value_number, "0", 0, 10000 },
	{ "ConstrainRAMSpace", CLUSTER(containment.limits_memory), &value_flag, "YES" },
	{ "Containment", CLUSTER(containment.method), &method, "auto" },
	{ "JobAcctGatherFrequency", CLUSTER(containment.sample_ms), &frequency, "1", 0, 86400 },
	{ 0 },
};
