#include "node/shepherd/mount_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

static bool write_setting(const char *path, const char *text)
{
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && file_write_all(fd, text, strlen(text));
}

static bool enter_user_namespace(void)
{
	g_autofree char *uids = g_strdup_printf("0 %u 1", geteuid());
	g_autofree char *gids = g_strdup_printf("0 %u 1", getegid());
	/* Only a process that its user can trace may write its own maps. */
	file_close_from(0);
	return prctl(PR_SET_DUMPABLE, 1) == 0 && unshare(CLONE_NEWUSER) == 0 &&
	       write_setting("/proc/self/setgroups", "deny") &&
	       write_setting("/proc/self/uid_map", uids) &&
	       write_setting("/proc/self/gid_map", gids);
}

/* A child makes it, and stays only until the descriptor keeps it alive. */
int mount_namespace_new_user(GError **error)
{
	pid_t pid = process_fork_blocked();
	if (pid == 0)
		_exit(enter_user_namespace() && raise(SIGSTOP) == 0 ? EINTR : errno);
	int status = 0;
	int fd = -1;
	if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) == pid &&
	    WIFSTOPPED(status)) {
		g_autofree char *path = g_strdup_printf("/proc/%d/ns/user", pid);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		kill(pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	} else if (pid > 0) {
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	}
	if (fd < 0)
		fail_errno(error, "--container needs a user namespace, and this node gives none");
	return fd;
}

/* MS_BIND confines the change to this namespace's mount; the hierarchy itself is as it was. */
static bool seal_hierarchy(const char *path)
{
	struct statfs found;
	if (statfs(path, &found) < 0)
		return errno == ENOENT || errno == EACCES;
	if (found.f_type != CGROUP_SUPER_MAGIC && found.f_type != CGROUP2_SUPER_MAGIC)
		return true;
	unsigned long kept = (found.f_flags & ST_NOSUID ? MS_NOSUID : 0) |
			     (found.f_flags & ST_NODEV ? MS_NODEV : 0) |
			     (found.f_flags & ST_NOEXEC ? MS_NOEXEC : 0);
	return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, NULL) == 0;
}

/* runc has no switch for leaving cgroups alone, but in rootless mode it does without those that it
 * cannot write to. So the task stays in the groups of its step. */
static bool seal_cgroups(GError **error)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	if (!table)
		return fail_errno(error, "cannot read /proc/self/mounts");
	bool sealed = true;
	for (const struct mntent *each = NULL; sealed && (each = getmntent(table));) {
		if (g_str_has_prefix(each->mnt_type, "cgroup") && !seal_hierarchy(each->mnt_dir))
			sealed = fail_errno(error, "cannot hide %s from the container's runtime",
					    each->mnt_dir);
	}
	endmntent(table);
	return sealed;
}

bool mount_namespace_enter(int users, const char *folder, GError **error)
{
	if (g_mkdir_with_parents(folder, 0700) < 0)
		return fail_errno(error, "cannot make %s", folder);
	if (users >= 0 && setns(users, CLONE_NEWUSER) < 0)
		return fail_errno(error, "cannot enter the step's user namespace");
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
	    mount("tmpfs", folder, "tmpfs", 0, "mode=0700") < 0)
		return fail_errno(error, "cannot make a mount namespace for the container");
	return seal_cgroups(error);
}

/* A folder in the layer takes the place of the image's, and belongs to the caller. A link in the
 * image must stay in view, so from there on it is up to the runtime. */
static void make_parents(int image, int layer, const char *point)
{
	g_autofree char *path = g_canonicalize_filename(point, "/");
	char *relative = path + strspn(path, "/");
	for (char *slash = relative; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		struct stat found = { .st_mode = S_IFDIR | 0755 };
		fstatat(image, relative, &found, AT_SYMLINK_NOFOLLOW);
		if (!S_ISDIR(found.st_mode))
			return;
		if (mkdirat(layer, relative, 0700) == 0 &&
		    fchmodat(layer, relative, (found.st_mode & 07777) | 0700, 0) < 0)
			return;
	}
}

static int make_folder(const char *root, const char *suffix)
{
	g_autofree char *path = g_strconcat(root, suffix, NULL);
	bool made = mkdir(path, 0700) == 0 && chmod(path, 0755) == 0;
	return made ? open(path, O_PATH | O_CLOEXEC) : -1;
}

bool mount_namespace_mount_root(const char *image, const char *root, const GPtrArray *mount_points,
				GError **error)
{
	auto_close int lower = open(image, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int upper = make_folder(root, ".upper");
	auto_close int work = make_folder(root, ".work");
	if (lower < 0 || upper < 0 || work < 0 || mkdir(root, 0700) < 0)
		return fail_errno(error, "cannot prepare the container's root from %s", image);
	for (guint i = 0; i < mount_points->len; i++)
		make_parents(lower, upper, mount_points->pdata[i]);
	/* By descriptor, because a comma or a colon in a path would split the options. */
	g_autofree char *options = g_strdup_printf(
		"lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d",
		lower, upper, work);
	/* A user namespace needs this option, and kernels before 5.11 do not know it. */
	g_autofree char *unprivileged = g_strconcat(options, ",userxattr", NULL);
	return mount("overlay", root, "overlay", 0, unprivileged) == 0 ||
	       mount("overlay", root, "overlay", 0, options) == 0 ||
	       fail_errno(error,
			  "cannot mount an overlay on %s (an ordinary user needs Linux 5.11)",
			  image);
}
