/* Root removes trees that their users can still change. So no path is looked up twice: each name is
 * taken relative to a folder that is held open, and a link that is slipped in is only unlinked. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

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

void file_remove_tree(const char *path)
{
	level levels[DEEPEST];
	int depth = 0;
	dev_t device = 0;
	const char *name = path;
	do {
		int parent = depth ? dirfd(levels[depth - 1].entries) : AT_FDCWD;
		if (!name) {
			level *done = &levels[--depth];
			closedir(done->entries);
			unlinkat(depth ? dirfd(levels[depth - 1].entries) : AT_FDCWD, done->name,
				 AT_REMOVEDIR);
			g_free(done->name);
		} else if (unlinkat(parent, name, 0) < 0 &&
			   unlinkat(parent, name, AT_REMOVEDIR) < 0 && depth < DEEPEST) {
			DIR *entries = open_folder(parent, name, !depth, &device);
			if (entries)
				levels[depth++] = (level){ entries, g_strdup(name) };
		}
		name = depth ? next_name(levels[depth - 1].entries) : NULL;
	} while (depth);
}
