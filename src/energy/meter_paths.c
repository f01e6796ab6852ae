#include "energy/meter_paths.h"

/* Socket paths are short, so a long name is replaced by the start of its hash. */
#define LONGEST_PLAIN_NAME 24

static bool names_node(const char *pattern)
{
	return pattern && strstr(pattern, "%n");
}

const char *meter_paths_own_node(const energy_config *settings, const char *node)
{
	return names_node(settings->sysfs_root) || names_node(settings->nvml_library) ? node : NULL;
}

char *meter_paths_socket(const char *run, const char *own_node)
{
	if (!own_node)
		return g_build_filename(run, "meter", NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, own_node, -1);
	return g_strdup_printf("%s/meter-%.*s", run, LONGEST_PLAIN_NAME,
			       strlen(own_node) > LONGEST_PLAIN_NAME ? hash : own_node);
}

char *meter_paths_home(const char *dir, const char *own_node)
{
	return g_strconcat(dir, "/meters/", g_get_host_name(), own_node ? "+" : NULL, own_node,
			   NULL);
}

char *meter_paths_batches(const char *spool)
{
	return g_build_filename(spool, "pages", NULL);
}

char *meter_paths_events(const char *spool)
{
	g_autofree char *home = meter_paths_home(spool, NULL);
	return g_build_filename(home, "marks", NULL);
}
