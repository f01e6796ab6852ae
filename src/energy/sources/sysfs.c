#include "energy/sources/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

char *sysfs_text(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autoptr(GString) text = file_read(path, 4 * KIB, NULL);
	return text ? g_utf8_make_valid(g_strchomp(text->str), -1) : NULL;
}

bool sysfs_number(const char *path, uint64_t *value)
{
	char text[32] = "";
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return false;
	errno = EINVAL;
	return number_parse(g_strchomp(text), 0, UINT64_MAX, value);
}

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *sysfs_list(const char *root, const char *folder, const char *prefix)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *parent = g_build_filename(root, folder, NULL);
	g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		if (g_str_has_prefix(name, prefix))
			g_ptr_array_add(paths, g_build_filename(parent, name, NULL));
	}
	g_ptr_array_sort(paths, by_version);
	return paths;
}
