#include "config/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool folder_is_joined(const char *dir)
{
	g_autofree char *path = folder_token(dir);
	return access(path, F_OK) == 0;
}

bool folder_has_steps(const char *dir, const char *node)
{
	g_autofree char *steps = folder_steps(dir, node);
	g_autoptr(GDir) records = g_dir_open(steps, 0, NULL);
	return records && g_dir_read_name(records);
}

char *folder_lock(const char *dir, const char *node)
{
	return node ? g_build_filename(dir, "nodes", node, "agent.lock", NULL)
		    : g_build_filename(dir, "controller.lock", NULL);
}

char *folder_log(const char *dir, const char *node)
{
	return node ? g_strdup_printf("%s/log/node-%s.log", dir, node)
		    : g_build_filename(dir, "log", "controller.log", NULL);
}

char *folder_run(const char *dir, GError **error)
{
	struct stat cluster;
	struct stat run;
	g_autofree char *link = folder_run_link(dir);
	if (lstat(link, &cluster) < 0 && errno == EACCES)
		return fail_null(error, ERROR_DENIED, "the cluster in %s serves its owner alone",
				 dir);
	g_autofree char *path = g_file_read_link(link, NULL);
	if (!path || lstat(path, &run) < 0 || !S_ISDIR(run.st_mode) || run.st_uid != cluster.st_uid)
		return fail_null(error, ERROR_UNREACHABLE, "no cluster is running in %s", dir);
	return g_steal_pointer(&path);
}

bool folder_restore_run(const char *dir, GError **error)
{
	g_autofree char *link = folder_run_link(dir);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct stat cluster;
	if (!path || stat(dir, &cluster) < 0)
		return fail(error, ERROR_UNREACHABLE, "no cluster is running in %s", dir);
	if (mkdir(path, S_IRWXU) == 0)
		return chmod(path, cluster.st_mode & FOLDER_SHARED_MODE) == 0 ||
		       fail_errno(error, "cannot set the mode of %s", path);
	if (errno != EEXIST)
		return fail_errno(error, "cannot create %s", path);
	g_autofree char *run = folder_run(dir, NULL);
	return run || fail(error, ERROR_DENIED,
			   "somebody else has taken the name %s; 'slipway up' makes another folder "
			   "for the sockets",
			   path);
}

char *folder_controller_socket(const char *dir, GError **error)
{
	g_autofree char *run = folder_run(dir, error);
	return run ? g_build_filename(run, "controller", NULL) : NULL;
}

bool folder_write(const char *path, const char *text, GError **error)
{
	g_autoptr(GString) old = file_read(path, strlen(text), NULL);
	return (old && !strcmp(old->str, text)) ||
	       g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600,
					error);
}

#define NAME "nest.lock"

/* It belongs to the descriptor: the lock of a process would go when that looked at it. */
int nest_lock_take(const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, NAME, NULL);
	auto_close int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
		return file_steal(&fd);
	if (fd >= 0 && (errno == EAGAIN || errno == EACCES))
		fail(error, ERROR_FULL, "another process holds %s", path);
	else
		fail_errno(error, "cannot lock %s", path);
	return -1;
}

bool nest_lock_is_held(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, NAME, NULL);
	return file_lock_holder(path) != 0;
}
