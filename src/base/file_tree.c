/* Root removes trees that their users can still change. So no path is looked up twice: each name is
 * taken relative to a folder that is held open, and a link that is slipped in is only unlinked. */
#include <dirent.h>
#include <fcntl.h>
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
