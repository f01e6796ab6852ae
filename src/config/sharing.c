#include "config/sharing.h"

#include <sys/stat.h>
#include <unistd.h>

#include "config/folder.h"
#include "config/keys.h"

#define HOST_FILE_HEADING                                                                          \
	"# This host's own Prolog, Epilog, NvmlLibrary, EnergySysfsRoot and AllowRootJobs.\n"      \
	"# The controller's do not count here. 'scontrol reconfigure' applies a change.\n"

const key sharing_keys[] = {
	{ "AllowRootJobs", CLUSTER(sharing.root_jobs), &value_flag, "NO" },
	{ "SharedCluster", CLUSTER(sharing.shared), &value_flag, "NO" },
	{ 0 },
};

static const char *const host_keys[] = { "AllowRootJobs", "EnergySysfsRoot", "Epilog",
					 "NvmlLibrary", "Prolog" };

static bool hosts_have_own_keys(const config *settings)
{
	return settings->sharing.shared && settings->network.listen;
}

bool config_may_have_prolog(const config *settings)
{
	return settings->prolog || hosts_have_own_keys(settings);
}

bool config_may_have_epilog(const config *settings)
{
	return settings->epilog || hosts_have_own_keys(settings);
}

char *sharing_host_file(const char *dir)
{
	return g_build_filename(dir, "host.conf", NULL);
}

static bool is_host_key(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(host_keys); i++) {
		if (is_word(name, host_keys[i]))
			return true;
	}
	return false;
}

static bool check_host_lines(const config_lines *own, GError **error)
{
	FOR_POINTERS (const config_line *, line, own->lines) {
		for (guint k = 0; k < line->pairs->len; k++) {
			const char *name = g_array_index(line->pairs, config_pair, k).key;
			if (!is_host_key(name))
				return fail(error, ERROR_INVALID,
					    "%s: %.80s is for the controller's config to set",
					    line->origin, name);
		}
	}
	return true;
}

static bool read_host_file(config_lines *own, const char *path, GError **error)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return folder_write(path, HOST_FILE_HEADING, error);
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(error, ERROR_INVALID, "%s must be for root alone to write", path);
	return config_lines_add_file(own, path, error) && check_host_lines(own, error);
}

/* A later line wins, so these undo the controller's however it has spelt them. */
static char *default_lines(void)
{
	g_autofree config *defaults = g_new0(config, 1);
	keys_set_defaults(SCOPE_CLUSTER, defaults);
	char *text = g_strdup_printf(SHARING_LINE "\nAllowRootJobs=NO\nProlog=\nEpilog=\n"
						  "EnergySysfsRoot=%s\nNvmlLibrary=%s\n",
				     defaults->energy.sysfs_root, defaults->energy.nvml_library);
	keys_clear(defaults);
	return text;
}

char *sharing_config_of_host(const char *dir, const char *offered, GError **error)
{
	g_autofree char *path = sharing_host_file(dir);
	g_autoptr(config_lines) theirs = config_lines_new();
	g_autoptr(config) settings = config_from_text(theirs, SHARING_OFFER_ORIGIN, offered, error);
	if (!settings)
		return NULL;
	if (!settings->sharing.shared && access(path, F_OK) < 0)
		return g_strdup(offered);
	g_autoptr(config_lines) own = config_lines_new();
	if (!read_host_file(own, path, error))
		return NULL;
	g_autofree char *first = config_lines_format(theirs);
	g_autofree char *defaults = default_lines();
	g_autofree char *last = config_lines_format(own);
	g_autofree char *text =
		g_strconcat(first, "\n# The keys of host.conf.\n", defaults, last, NULL);
	g_autoptr(config_lines) all = config_lines_new();
	g_autoptr(config) merged = config_from_text(all, SHARING_OFFER_ORIGIN, text, error);
	return merged ? g_steal_pointer(&text) : NULL;
}
