#include "config/keys.h"

#define SHORTEST_INTERVAL_S 0.01
#define MOST_WATTS 100000
#define DEFAULT_ROOT "/sys"

static bool parse_interval(const key *row, const char *text, void *field, GError **error)
{
	return (value_real.parse(row, text, field, NULL) &&
		*(const double *)field >= SHORTEST_INTERVAL_S) ||
	       fail(error, ERROR_INVALID, "give seconds from %g to %u", SHORTEST_INTERVAL_S,
		    row->max);
}

static char *format_interval(const key *row, const void *field)
{
	return g_strdup_printf("%g sec", *(const double *)field);
}

static const value_type interval = { parse_interval, format_interval };

const key energy_keys[] = {
	/* The quickest RAPL counters wrap in about two minutes. */
	{ "EnergyInterval", CLUSTER(energy.interval_s), &interval, "1", 0, 60 },
	{ "EnergySysfsRoot", CLUSTER(energy.sysfs_root), &value_path, DEFAULT_ROOT },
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

static void *field_of(const energy_config *settings, const key *row)
{
	return (char *)settings + (row->offset - offsetof(config, energy));
}

static bool assign(energy_config *settings, const char *assignment, GError **error)
{
	const char *equals = strchr(assignment, '=');
	g_autofree char *name = g_strndup(assignment, strcspn(assignment, "="));
	g_autoptr(GString) names = g_string_new(NULL);
	for (const key *row = energy_keys; row->name; row++) {
		g_string_append_printf(names, " %s", row->name);
		if (!equals || !is_word(name, row->name))
			continue;
		if (row->type->parse(row, equals + 1, field_of(settings, row), error))
			return true;
		g_prefix_error(error, "%s: ", assignment);
		return false;
	}
	return fail(error, ERROR_INVALID, "%s: give KEY=VALUE, with one of the keys%s", assignment,
		    names->str);
}

bool energy_config_parse(energy_config *settings, char *const *assignments, GError **error)
{
	*settings = (energy_config){ 0 };
	for (const key *row = energy_keys; row->name; row++)
		row->type->parse(row, row->preset, field_of(settings, row), NULL);
	for (; assignments && *assignments; assignments++) {
		if (!assign(settings, *assignments, error))
			return false;
	}
	if (!settings->sysfs_root)
		settings->sysfs_root = g_strdup(DEFAULT_ROOT);
	return true;
}

GStrv energy_config_format(const energy_config *settings, const char *node)
{
	GStrv assignments = g_new0(char *, G_N_ELEMENTS(energy_keys));
	for (const key *row = energy_keys; row->name; row++) {
		const void *field = field_of(settings, row);
		g_autofree char *value = row->type->clear
						 ? energy_config_path(*(char *const *)field, node)
						 : g_strdup_printf("%f", *(const double *)field);
		assignments[row - energy_keys] = g_strconcat(row->name, "=", value, NULL);
	}
	return assignments;
}

void energy_config_clear(energy_config *settings)
{
	g_clear_pointer(&settings->sysfs_root, g_free);
	g_clear_pointer(&settings->nvml_library, g_free);
}
