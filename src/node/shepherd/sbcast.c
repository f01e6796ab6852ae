/* Receiving sbcast's file. It gets its name only when it is whole.
 *
 * Nodes may share a file system. sbcast sends nothing until all of them have checked the path, so a
 * file that is there at the check is an old one, and one that appears later may be another node's
 * copy. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "node/shepherd/internal.h"

/* Beside the destination. Where the file system allows, the copy has no name at all until it is
 * whole, so that not even SIGKILL leaves a piece of it. */
static char *draft_path;

static void on_ending_signal(int number)
{
	unlink(draft_path);
	_exit(ECANCELED);
}

/* Like the functions below, it leaves the cause of a failure in errno. */
static bool check_destination(const Broadcast *file)
{
	struct stat old;
	if (stat(file->path, &old) < 0 && lstat(file->path, &old) < 0)
		return errno == ENOENT;
	errno = S_ISDIR(old.st_mode) ? EISDIR : EEXIST;
	/* A device or a socket is never what the user meant to replace. */
	return file->replace && (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode));
}

static int open_draft(const char *folder, bool *is_named)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	*is_named = fd < 0;
	return *is_named ? open(draft_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600) : fd;
}

static bool receive(int draft, uint64_t expected)
{
	char chunk[STREAM_CHUNK_BYTES];
	uint64_t total = 0;
	for (ssize_t got = 0; (got = read(STDIN_FILENO, chunk, sizeof(chunk))); total += got) {
		if (got < 0 || !file_write_all(draft, chunk, (size_t)got))
			return false;
	}
	errno = ECANCELED;
	return total == expected;
}

static struct timespec time_of(const FileTime *time)
{
	return time ? (struct timespec){ time->seconds, time->nanoseconds }
		    : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

/* NFS tells of a failed write only on a close, and any close of the file will do. */
static bool complete(int draft, const Broadcast *file)
{
	struct timespec times[] = { time_of(file->accessed), time_of(file->modified) };
	return close(fcntl(draft, F_DUPFD_CLOEXEC, 0)) == 0 && fchmod(draft, file->mode) == 0 &&
	       futimens(draft, times) == 0;
}

static bool name_draft(int draft)
{
	g_autofree char *handle = g_strdup_printf("/proc/self/fd/%d", draft);
	return linkat(AT_FDCWD, handle, AT_FDCWD, draft_path, AT_SYMLINK_FOLLOW) == 0;
}

static bool is_another_copy(int draft, const char *path)
{
	auto_close int other = open(path, O_RDONLY | O_NOATIME | O_NONBLOCK | O_CLOEXEC);
	/* O_NOATIME keeps the times of -p, and needs a file that the server says is ours. */
	if (other < 0)
		other = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char ours[STREAM_CHUNK_BYTES];
	char theirs[STREAM_CHUNK_BYTES];
	ssize_t got = 1;
	for (off_t offset = 0; got > 0; offset += got) {
		got = pread(draft, ours, sizeof(ours), offset);
		if (got < 0 || pread(other, theirs, sizeof(theirs), offset) != got ||
		    memcmp(ours, theirs, (size_t)got))
			return false;
	}
	return true;
}

/* File systems that know nothing of RENAME_NOREPLACE, such as NFS, have hard links. */
static bool publish(int draft, const Broadcast *file)
{
	if (file->replace)
		return rename(draft_path, file->path) == 0;
	if (renameat2(AT_FDCWD, draft_path, AT_FDCWD, file->path, RENAME_NOREPLACE) == 0 ||
	    (errno != EEXIST && link(draft_path, file->path) == 0))
		return true;
	int cause = errno;
	bool done = cause == EEXIST && is_another_copy(draft, file->path);
	errno = cause;
	return done;
}

int sbcast_receive(const Broadcast *file)
{
	g_autofree char *folder = g_path_get_dirname(file->path);
	g_autofree char *unique = text_random_hex(8);
	draft_path = g_strdup_printf("%s/.sbcast-%s", folder, unique);
	signal(SIGTERM, on_ending_signal);
	signal(SIGXFSZ, SIG_IGN);
	bool is_named = false;
	auto_close int draft = check_destination(file) ? open_draft(folder, &is_named) : -1;
	bool done = draft >= 0 && file_write_all(STDOUT_FILENO, "\n", 1) &&
		    receive(draft, file->bytes) && complete(draft, file) &&
		    (is_named || name_draft(draft)) && publish(draft, file);
	int cause = errno;
	unlink(draft_path);
	return done ? 0 : cause;
}
