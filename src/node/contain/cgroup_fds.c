#include "node/contain/cgroup_fds.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

struct cgroup_fds {
	int members, freezer;
};

static int open_file(const char *group, const char *file, GError **error)
{
	g_autofree char *path = g_build_filename(group, file, NULL);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "cannot open %s", path);
	return fd;
}

cgroup_fds *cgroup_fds_open(const char *group, GError **error)
{
	auto_close int members = open_file(group, "cgroup.procs", error);
	int freezer = members < 0 ? -1 : open_file(group, "cgroup.freeze", error);
	if (freezer < 0)
		return NULL;
	cgroup_fds *self = g_new(cgroup_fds, 1);
	*self = (cgroup_fds){ file_steal(&members), freezer };
	return self;
}

pid_t cgroup_fds_fork_blocked(const cgroup_fds *self)
{
	pid_t pid = process_fork_blocked();
	if (pid == 0 && !file_write_all(self->members, "0", 1))
		_exit(errno);
	return pid;
}

void cgroup_fds_freeze(const cgroup_fds *self, bool frozen)
{
	file_write_all(self->freezer, frozen ? "1" : "0", 1);
}
