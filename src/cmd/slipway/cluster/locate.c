/* Finding the user's cluster. GLib's g_get_user_state_dir is no use here: it trusts any HOME, and
 * warns of a uid that has no passwd entry, as containers often give. */
#include "cmd/slipway/cluster/locate.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

#define NO_HOME_PREFIX "/var/tmp/slipway-"

static bool is_home(const char *path)
{
	struct stat status;
	return path && g_path_is_absolute(path) && stat(path, &status) == 0 &&
	       S_ISDIR(status.st_mode) && status.st_uid == geteuid() && access(path, W_OK) == 0;
}

/* It need not exist yet, but it must not lie in another user's folder, as after `sudo -E`. */
static bool is_state_folder(const char *path)
{
	if (!path || !g_path_is_absolute(path))
		return false;
	struct stat status;
	g_autofree char *nearest = g_strdup(path);
	while (stat(nearest, &status) < 0) {
		if (errno != ENOENT)
			return false;
		g_autofree char *missing = nearest;
		nearest = g_path_get_dirname(missing);
	}
	return (status.st_uid == geteuid() || status.st_uid == 0) && access(nearest, W_OK) == 0;
}

/* Anybody can take a name in /var/tmp, and could then pose as this user's controller. */
static char *folder_without_home(void)
{
	char *path = g_strdup_printf(NO_HOME_PREFIX "%u", geteuid());
	struct stat status;
	mkdir(path, S_IRWXU);
	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	    !(status.st_mode & (S_IRWXG | S_IRWXO)))
		return path;
	report_error("you have no home folder, and %s is not a private folder of yours", path);
	report_hint("set HOME, XDG_STATE_HOME or " FOLDER_VARIABLE " to a folder of your own");
	exit(EXIT_FAILURE);
}

/* The folder that the user's own cluster is in. */
static char *locate_state_folder(void)
{
	const char *state = getenv("XDG_STATE_HOME");
	if (is_state_folder(state))
		return g_build_filename(state, "slipway", NULL);
	const char *home = getenv("HOME");
	if (!is_home(home)) {
		const struct passwd *entry = getpwuid(geteuid());
		home = entry && is_home(entry->pw_dir) ? entry->pw_dir : NULL;
	}
	return home ? g_build_filename(home, ".local", "state", "slipway", NULL)
		    : folder_without_home();
}

char *locate_cluster(bool *own)
{
	const char *dir = getenv(FOLDER_VARIABLE);
	*own = !dir || !*dir;
	if (!*own)
		return g_canonicalize_filename(dir, NULL);
	*own = !shared_folders_has_system_cluster();
	if (!*own)
		return g_strdup(SYSTEM_FOLDER);
	g_autofree char *clusters = locate_state_folder();
	return g_build_filename(clusters, g_get_host_name(), NULL);
}

bool locate_start_own(const char *dir, GError **error)
{
	g_autoptr(saved_options) no_options = saved_options_new();
	int started = cluster_start(dir, no_options, START_QUICK, error);
	if (started > 0 && isatty(STDERR_FILENO))
		report_info("started your cluster in %s; 'slipway down' stops it", dir);
	return started >= 0;
}

#define DEFAULT_NAME "slipway"

static char *links_folder(void)
{
	const char *chosen = getenv("SLIPWAY_CLUSTERS");
	if (chosen && *chosen)
		return g_strdup(chosen);
	g_autofree char *state = locate_state_folder();
	return g_build_filename(state, "named-clusters", NULL);
}

/* NULL if `dir` holds no cluster. */
static char *name_of(const char *dir)
{
	g_autofree char *path = folder_config(dir);
	g_autoptr(config) settings = config_load(path, NULL);
	return settings ? g_strdup(settings->cluster_name) : shared_folders_read_name(dir);
}

char *directory_home_name(void)
{
	bool own = false;
	g_autofree char *dir = locate_cluster(&own);
	return name_of(dir);
}

/* A link counts only while it leads to a cluster of that name. */
static char *follow(const char *folder, const char *name)
{
	if (!config_check_name(name, NULL))
		return NULL;
	g_autofree char *link = g_build_filename(folder, name, NULL);
	g_autofree char *target = g_file_read_link(link, NULL);
	g_autofree char *dir = target ? g_canonicalize_filename(target, folder) : NULL;
	g_autofree char *actual = dir ? name_of(dir) : NULL;
	return !g_strcmp0(actual, name) ? g_steal_pointer(&dir) : NULL;
}

bool directory_enter(const char *dir)
{
	g_autofree char *name = name_of(dir);
	if (!name || !strcmp(name, DEFAULT_NAME))
		return false;
	g_autofree char *folder = links_folder();
	g_autofree char *holder = follow(folder, name);
	if (holder && state_folder_has_run(holder))
		return false;
	g_autofree char *link = g_build_filename(folder, name, NULL);
	g_mkdir_with_parents(folder, 0700);
	unlink(link);
	return symlink(dir, link) == 0;
}

static void clear_entry(void *data)
{
	named_cluster *entry = data;
	g_free(entry->name);
	g_free(entry->dir);
}

static const named_cluster *find_entry(const GArray *entries, const char *name)
{
	for (guint i = 0; i < entries->len; i++) {
		if (!strcmp(g_array_index(entries, named_cluster, i).name, name))
			return &g_array_index(entries, named_cluster, i);
	}
	return NULL;
}

static void add_entry(GArray *entries, const char *name, const char *dir)
{
	if (name && dir && !find_entry(entries, name))
		g_array_append_val(entries, ((named_cluster){ g_strdup(name), g_strdup(dir) }));
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const named_cluster *)a)->name, ((const named_cluster *)b)->name);
}

static GArray *list_known(void)
{
	GArray *known = array_with_clear(sizeof(named_cluster), clear_entry);
	bool own = false;
	g_autofree char *home = locate_cluster(&own);
	g_autofree char *home_name = name_of(home);
	add_entry(known, home_name, home);
	g_autofree char *system_name = shared_folders_read_name(SYSTEM_FOLDER);
	add_entry(known, system_name, SYSTEM_FOLDER);
	g_autofree char *folder = links_folder();
	g_autoptr(GDir) links = g_dir_open(folder, 0, NULL);
	for (const char *name = NULL; links && (name = g_dir_read_name(links));) {
		g_autofree char *dir = follow(folder, name);
		add_entry(known, name, dir);
	}
	g_array_sort(known, by_name);
	return known;
}

static void fail_unknown(const GArray *known, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (guint i = 0; i < known->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       g_array_index(known, named_cluster, i).name);
	fail(error, ERROR_INVALID,
	     "No cluster '%s' is known (known: %s); 'slipway up --set ClusterName=NAME' names one",
	     name, known->len ? names->str : "none");
}

GArray *directory_find(const char *list, GError **error)
{
	g_autoptr(GArray) known = list_known();
	g_autoptr(GArray) found = array_with_clear(sizeof(named_cluster), clear_entry);
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	for (char **name = names; *name; name++) {
		bool all = !g_ascii_strcasecmp(g_strstrip(*name), "all") || !strcmp(*name, "-1");
		for (guint i = 0; all && i < known->len; i++) {
			const named_cluster *each = &g_array_index(known, named_cluster, i);
			if (state_folder_has_run(each->dir))
				add_entry(found, each->name, each->dir);
		}
		const named_cluster *entry = find_entry(known, *name);
		if (!all && **name && !entry) {
			fail_unknown(known, *name, error);
			return NULL;
		}
		if (entry)
			add_entry(found, entry->name, entry->dir);
	}
	if (found->len)
		return g_steal_pointer(&found);
	return fail_null(error, ERROR_INVALID, "--clusters=%s names no cluster that is running",
			 list);
}
