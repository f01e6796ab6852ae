#include "cmd/slipway/cluster/shared_folders.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "cmd/common/diagnostics.h"
#include "config/folder.h"

static char *name_path(const char *dir)
{
	return g_build_filename(dir, "name", NULL);
}

/* Only root can make that name, so whoever has it has it from root. */
bool shared_folders_has_system_cluster(void)
{
	g_autofree char *path = name_path(SYSTEM_FOLDER);
	return access(path, F_OK) == 0;
}

const char *shared_folders_system_node(void)
{
	g_autofree char *options = folder_options(SYSTEM_FOLDER);
	return access(options, F_OK) == 0 ? SYSTEM_FOLDER "-node" : SYSTEM_FOLDER;
}

char *shared_folders_read_name(const char *dir)
{
	g_autofree char *path = name_path(dir);
	GString *name = file_read(path, KIB, NULL);
	return name ? g_strchomp(g_string_free(name, FALSE)) : NULL;
}

static bool is_others_shared(const char *dir, struct stat *status)
{
	return geteuid() == 0 && stat(dir, status) == 0 && status->st_uid != 0 &&
	       (status->st_mode & ACCESSPERMS) == FOLDER_SHARED_MODE;
}

bool shared_folders_needs_owner(const char *dir)
{
	struct stat status;
	return is_others_shared(dir, &status);
}

bool shared_folders_become_owner(const char *dir, GError **error)
{
	struct stat status;
	if (!is_others_shared(dir, &status))
		return true;
	const struct passwd *owner = getpwuid(status.st_uid);
	gid_t gid = owner ? owner->pw_gid : (gid_t)status.st_uid;
	return ((owner ? initgroups(owner->pw_name, gid) : setgroups(0, NULL)) == 0 &&
		setgid(gid) == 0 && setuid(status.st_uid) == 0) ||
	       fail_errno(error, "cannot act as the owner of %s", dir);
}

static bool go_up(char *path)
{
	char *slash = strrchr(path, '/');
	if (!slash || !path[1])
		return false;
	slash[slash == path] = '\0';
	return true;
}

/* Whoever can rename the folder, or one above it, can have root read a config of theirs. */
static bool check_names(const char *dir, GError **error)
{
	g_autofree char *path = g_strdup(dir);
	struct stat status;
	for (bool is_above = false; !is_above || go_up(path); is_above = true) {
		if (lstat(path, &status) < 0)
			return fail_errno(error, "cannot use %s", path);
		bool is_open =
			is_above && S_ISDIR(status.st_mode) && !(status.st_mode & S_ISVTX) &&
			(status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid));
		if (is_open || (status.st_uid != 0 && status.st_uid != geteuid()))
			return fail(error, ERROR_INVALID,
				    "other users could replace the cluster's folder, since they %s "
				    "%s; %schoose another with --dir",
				    is_open ? "can write to" : "own", path,
				    is_open ? "make that sticky (chmod +t), or " : "");
	}
	return true;
}

static void warn_if_out_of_reach(const char *inner, const char *what)
{
	g_autofree char *path = g_strdup(inner);
	struct stat status;
	while (go_up(path)) {
		if (stat(path, &status) == 0 && !(status.st_mode & S_IXOTH)) {
			report_info("other users cannot enter %s, and so cannot reach %s", path,
				    what);
			return;
		}
	}
}

static bool check_for_sharing(const char *dir, const config *settings, GError **error)
{
	for (guint i = 0; geteuid() != 0 && i < settings->nodes->len; i++) {
		const node_config *node = settings->nodes->pdata[i];
		if (!node->remote)
			return fail(error, ERROR_DENIED,
				    "only root can run a node of a shared cluster, such as %s; "
				    "give it Remote=YES, and have root join as it",
				    node->name);
	}
	g_autofree char *real = realpath(dir, NULL);
	if (!real)
		return fail_errno(error, "cannot use %s", dir);
	if (!check_names(dir, error) || !check_names(real, error))
		return false;
	g_autofree char *commands = install_path(INSTALL_SLURM_COMMANDS);
	warn_if_out_of_reach(real, "the cluster");
	warn_if_out_of_reach(commands, "Slipway's programs, which their jobs need");
	return true;
}

static bool write_name(const char *path, const config *settings, GError **error)
{
	g_autofree char *line = g_strconcat(settings->cluster_name, "\n", NULL);
	return folder_write(path, line, error) &&
	       (chmod(path, 0644) == 0 || fail_errno(error, "cannot open %s to users", path));
}

bool shared_folders_apply(const char *dir, const config *settings, GError **error)
{
	bool shared = settings->sharing.shared;
	g_autofree char *name = name_path(dir);
	struct stat status;
	if (!shared && (stat(dir, &status) < 0 || (status.st_mode & ACCESSPERMS) == S_IRWXU))
		return true;
	if (!shared)
		unlink(name);
	else if (!check_for_sharing(dir, settings, error) || !write_name(name, settings, error))
		return false;
	mode_t mode = shared ? FOLDER_SHARED_MODE : S_IRWXU;
	g_autofree char *run = folder_run(dir, NULL);
	return (chmod(dir, mode) == 0 && (!run || chmod(run, mode) == 0)) ||
	       fail_errno(error, "cannot set the mode of %s", dir);
}

static config *parse(const char *text, GError **error)
{
	g_autoptr(config_lines) list = config_lines_new();
	return config_from_text(list, SHARING_OFFER_ORIGIN, text, error);
}

static void warn_of_hooks(const char *dir, const config *theirs, const config *own)
{
	g_autofree char *path = sharing_host_file(dir);
	if (theirs->prolog && !own->prolog)
		report_info("the cluster's Prolog does not run here unless %s names it", path);
	if (theirs->epilog && !own->epilog)
		report_info("the cluster's Epilog does not run here unless %s names it", path);
}

bool shared_folders_keep_offered(const char *dir, const char *offered, GError **error)
{
	g_autofree char *text = sharing_config_of_host(dir, offered, error);
	g_autoptr(config) theirs = text ? parse(offered, error) : NULL;
	g_autoptr(config) own = theirs ? parse(text, error) : NULL;
	if (!own)
		return false;
	warn_of_hooks(dir, theirs, own);
	/* The controller's own nodes are not this host's to run. */
	for (guint i = 0; i < own->nodes->len; i++)
		((node_config *)own->nodes->pdata[i])->remote = true;
	g_autofree char *path = folder_config(dir);
	return shared_folders_apply(dir, own, error) && folder_write(path, text, error);
}
