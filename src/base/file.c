/* Descriptors, small files and locks; and last, removing a tree. */
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void file_close(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(file_steal(fd));
	errno = saved;
}

bool file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);
		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

GString *file_read_fd(int fd, const char *name, size_t max_bytes, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (;;) {
		char chunk[16384];
		ssize_t got = read(fd, chunk, sizeof(chunk));
		if (got == 0)
			return g_steal_pointer(&text);
		if (got > 0 && text->len + (size_t)got > max_bytes)
			return fail_null(error, ERROR_INVALID,
					 "%s is larger than the limit of %zu bytes", name,
					 max_bytes);
		if (got > 0) {
			g_string_append_len(text, chunk, got);
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		} else if (errno != EINTR)
			return fail_errno_null(error, "cannot read %s", name);
	}
}

GString *file_read(const char *path, size_t max_bytes, GError **error)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno_null(error, "cannot open %s", path);
	return file_read_fd(fd, path, max_bytes, error);
}

void file_set_nonblocking(int fd, bool nonblocking)
{
	int flags = fcntl(fd, F_GETFL);
	fcntl(fd, F_SETFL, nonblocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK);
}

void file_open_standard(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		/* NOLINTNEXTLINE(android-cloexec-open): children inherit these three */
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(1);
	}
}

void file_close_from(int first)
{
#ifdef SYS_close_range
	if (syscall(SYS_close_range, first, ~0U, 0) == 0)
		return;
#endif
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t fd = (rlim_t)first; fd < limit.rlim_max; fd++)
		close((int)fd);
}

int file_lock(const char *path, bool wait, GError **error)
{
	auto_close int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0) {
		fail_errno(error, "cannot open %s", path);
		return -1;
	}
	struct flock lock = { .l_type = F_WRLCK };
	if (TEMP_FAILURE_RETRY(fcntl(fd, wait ? F_SETLKW : F_SETLK, &lock)) == 0)
		return file_steal(&fd);
	if (errno == EAGAIN || errno == EACCES)
		fail(error, ERROR_FULL, "another process holds %s", path);
	else
		fail_errno(error, "cannot lock %s", path);
	return -1;
}

bool file_is_deleted(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

pid_t file_lock_holder(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock lock = { .l_type = F_WRLCK };
	if (fd < 0 || fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

/* Root removes trees that their users can still change. So no path is looked up twice: each name is
 * taken relative to a folder that is held open, and a link that is slipped in is only unlinked. */

#define DEEPEST 256

typedef struct {
	DIR *entries;
	char *name; /* in the level above */
} level;

/* The top one sets *device. */
static DIR *open_folder(int parent, const char *name, bool is_top, dev_t *device)
{
	auto_close int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0 || (!is_top && status.st_dev != *device))
		return NULL;
	*device = status.st_dev;
	DIR *entries = fdopendir(fd);
	if (entries)
		file_steal(&fd);
	return entries;
}

static const char *next_name(DIR *entries)
{
	for (const struct dirent *each = NULL; (each = readdir(entries));) {
		if (strcmp(each->d_name, ".") && strcmp(each->d_name, ".."))
			return each->d_name;
	}
	return NULL;
}

static bool remove_at_once(int parent, const char *name)
{
	return unlinkat(parent, name, 0) == 0 || unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

void file_remove_tree(const char *path)
{
	dev_t device = 0;
	DIR *top =
		remove_at_once(AT_FDCWD, path) ? NULL : open_folder(AT_FDCWD, path, true, &device);
	if (!top)
		return;
	level levels[DEEPEST] = { { top, g_strdup(path) } };
	for (int depth = 1; depth > 0;) {
		const level *here = &levels[depth - 1];
		const char *name = next_name(here->entries);
		if (!name) {
			closedir(here->entries);
			depth--;
			remove_at_once(depth ? dirfd(levels[depth - 1].entries) : AT_FDCWD,
				       here->name);
			g_free(here->name);
		} else if (!remove_at_once(dirfd(here->entries), name) && depth < DEEPEST) {
			DIR *entries = open_folder(dirfd(here->entries), name, false, &device);
			if (entries)
				levels[depth++] = (level){ entries, g_strdup(name) };
		}
	}
}
