/* Finding the user's cluster. GLib's g_get_user_state_dir is no use here: it trusts any HOME, and
 * warns of a uid that has no passwd entry, as containers often give. */
#include "cmd/slipway/cluster/locate.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/shared_folders.h"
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

char *locate_state_folder(void)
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
