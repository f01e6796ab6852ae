#include "config/values.h"

#define SHORTEST_INTERVAL_S 0.01
#define MOST_WATTS 100000

static bool parse_interval(const key *row, const char *text, void *field, GError **error)
{
	return (value_real.parse(row, text, field, NULL) &&
		*(const double *)field >= SHORTEST_INTERVAL_S) ||
	       fail(error, ERROR_INVALID, "give seconds from %g to %u", SHORTEST_INTERVAL_S,
		    row->max);
}

static char *format_interval(const void *field)
{
	return g_strdup_printf("%g sec", *(const double *)field);
}

static const value_type interval = { parse_interval, format_interval };

const key energy_keys[] = {
	/* The quickest RAPL counters wrap in about two minutes. */
	{ "EnergyInterval", CLUSTER(energy.interval_s), &interval, "1", 0, 60 },
	{ "EnergySysfsRoot", CLUSTER(energy.sysfs_root), &value_path, "/sys" },
	{ "NvmlLibrary", CLUSTER(energy.nvml_library), &value_text, "libnvidia-ml.so.1" },
	{ "EnergyIdleWatts", CLUSTER(energy.idle_watts), &value_real, "0", 0, MOST_WATTS },
	{ "EnergyCpuWatts", CLUSTER(energy.cpu_watts), &value_real, "0", 0, MOST_WATTS },
	{ 0 },
};

char *energy_config_path(const char *pattern, const char *node)
{
	if (!pattern)
		return NULL;
	GString *path = g_string_new(pattern);
	g_string_replace(path, "%n", node, 0);
	return g_string_free(path, FALSE);
}
