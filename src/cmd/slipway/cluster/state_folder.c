#include "cmd/slipway/cluster/state_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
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
