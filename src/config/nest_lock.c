#include "config/nest_lock.h"

#include <fcntl.h>

#include "base/file.h"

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
