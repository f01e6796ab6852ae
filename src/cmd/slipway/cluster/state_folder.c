#include "cmd/slipway/cluster/state_folder.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "config/folder.h"
#include "node/contain/cgroup_root.h"

/* Not XDG_RUNTIME_DIR, which goes at logout, nor TMPDIR, which may be too long for a socket. */
#define RUN_FOLDER_PREFIX "/tmp/slipway-"
#define RUN_FOLDER_RANDOM_BYTES 3
#define RUN_FOLDER_ATTEMPTS 100
#define LOCK_PAUSE_US 5000

static bool exists(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 || errno == EACCES;
}

bool state_folder_exists(const char *dir)
{
	g_autofree char *path = folder_config(dir);
	return exists(path);
}

bool state_folder_check_owner(const char *dir, GError **error)
{
	struct stat status;
	if (stat(dir, &status) < 0)
		return errno == ENOENT || fail_errno(error, "cannot use %s", dir);
	if (!S_ISDIR(status.st_mode))
		return fail(error, ERROR_INVALID, "%s is not a folder; choose another with --dir",
			    dir);
	return status.st_uid == geteuid() ||
	       fail(error, ERROR_INVALID,
		    "%s belongs to another user (uid %u); choose a folder of your own with --dir",
		    dir, status.st_uid);
}

static bool is_empty(const char *dir)
{
	g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
	return entries && !g_dir_read_name(entries);
}

bool state_folder_claim(const char *dir, GError **error)
{
	struct stat status;
	if (!state_folder_check_owner(dir, error))
		return false;
	if (g_mkdir_with_parents(dir, 0700) < 0 || stat(dir, &status) < 0)
		return fail_errno(error, "cannot create %s", dir);
	/* Again, because somebody else may have been quicker to create it. */
	if (!state_folder_check_owner(dir, error))
		return false;

	g_autofree char *options = folder_options(dir);
	bool has_config = state_folder_exists(dir);
	bool is_cluster = exists(options) || folder_is_joined(dir);
	if (has_config && !is_cluster)
		return fail(error, ERROR_INVALID,
			    "%s has a slipway.conf that 'slipway up' did not write; move it "
			    "elsewhere, and name it with --config",
			    dir);
	mode_t mode = status.st_mode & ACCESSPERMS;
	if (mode == S_IRWXU || (is_cluster && mode == FOLDER_SHARED_MODE))
		return true;
	if (!is_cluster && !is_empty(dir))
		return fail(error, ERROR_INVALID,
			    "%s holds other files and is not private; choose a new or empty folder",
			    dir);
	return chmod(dir, S_IRWXU) == 0 || fail_errno(error, "cannot make %s private", dir);
}

int state_folder_lock(const char *dir, int64_t deadline_us, GError **error)
{
	g_autofree char *path = folder_command_lock(dir);
	while (deadline_us != TIME_NEVER && file_lock_holder(path) &&
	       g_get_monotonic_time() < deadline_us)
		g_usleep(LOCK_PAUSE_US);
	return file_lock(path, deadline_us == TIME_NEVER, error);
}

bool state_folder_has_run(const char *dir)
{
	g_autofree char *run = folder_run(dir, NULL);
	return run;
}

static void remove_link(const char *link)
{
	if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
		unlink(link);
}

/* mkdtemp, but with the link made first: however this is cut short, it leaves no folder that
 * nothing names. */
bool state_folder_make_run(const char *dir, GError **error)
{
	/* Steps that are starting have the addresses in the old one. */
	if (folder_restore_run(dir, NULL))
		return true;
	g_autofree char *link = folder_run_link(dir);
	for (int attempt = 0; attempt < RUN_FOLDER_ATTEMPTS; attempt++) {
		g_autofree char *random = text_random_hex(RUN_FOLDER_RANDOM_BYTES);
		g_autofree char *run = g_strconcat(RUN_FOLDER_PREFIX, random, NULL);
		if (exists(run))
			continue;
		remove_link(link);
		if (symlink(run, link) < 0)
			return fail_errno(error, "cannot create %s", link);
		g_autoptr(GError) why = NULL;
		if (folder_restore_run(dir, &why))
			return true;
		unlink(link);
		if (why->code != ERROR_DENIED)
			return fail(error, why->code, "%s", why->message);
	}
	return fail(error, ERROR_SYSTEM, "cannot create a folder named %s...", RUN_FOLDER_PREFIX);
}

void state_folder_remove_run(const char *dir)
{
	g_autofree char *run = folder_run(dir, NULL);
	g_autofree char *link = folder_run_link(dir);
	g_autofree char *nodes = folder_node(dir, "");
	contain_record_remove_all(nodes);
	if (run && g_str_has_prefix(run, RUN_FOLDER_PREFIX))
		file_remove_tree(run);
	remove_link(link);
}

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
