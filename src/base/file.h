/* Descriptors and small files. Every descriptor that Slipway opens is close-on-exec. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Closes *fd unless it is -1, and sets it to -1. Leaves errno as it was. */
void file_close(int *fd);
#define auto_close __attribute__((cleanup(file_close)))

/* Takes a descriptor out of an auto_close variable. */
static inline int file_steal(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

/* Waits while `fd` is full, even a non-blocking one. On failure errno says why. */
bool file_write_all(int fd, const void *data, size_t size);
/* Reads to the end. Fails with ERROR_INVALID beyond `max_bytes`. `name` is for messages. */
GString *file_read_fd(int fd, const char *name, size_t max_bytes, GError **error);
GString *file_read(const char *path, size_t max_bytes, GError **error);

void file_set_nonblocking(int fd, bool nonblocking);
/* Points any closed one of descriptors 0 to 2 at /dev/null, so that no socket lands there. */
void file_open_standard(void);
/* Closes every descriptor from `first` up. Safe between fork and exec. */
void file_close_from(int first);
/* Removes a file, or a folder and what it holds. Follows no link and enters no other mount. */
void file_remove_tree(const char *path);

/* Takes a lock on `path` that lasts until this process closes the returned descriptor or ends.
 * Children do not inherit it. Without `wait`, a held lock is ERROR_FULL. */
int file_lock(const char *path, bool wait, GError **error);
/* Whether the file that `fd` has open has been deleted. */
bool file_is_deleted(int fd);
/* The other process that holds that lock: 0 if none, -1 if it has no pid here. Never ask about a
 * lock of one's own, because that would drop it. */
pid_t file_lock_holder(const char *path);
