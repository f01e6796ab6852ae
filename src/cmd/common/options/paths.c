#include "cmd/common/options/paths.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *paths_absolute(arena *pool, const char *path, GError **error)
{
	g_autofree char *folder = *path == '/' ? g_strdup("/") : getcwd(NULL, 0);
	if (!folder) {
		fail_errno(error, "cannot find the current folder");
		return NULL;
	}
	/* After a symbolic link, only the kernel knows where ".." leads. */
	if (strstr(path, "/.."))
		return arena_adopt(pool, g_build_filename(folder, path, NULL));
	return arena_adopt(pool, g_canonicalize_filename(path, folder));
}

const char *paths_expand_home(arena *pool, const char *path, bool is_pattern)
{
	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return path;
	const char *home = getenv("HOME");
	g_autoptr(GString) expanded = g_string_new(home && *home ? home : g_get_home_dir());
	if (is_pattern && !strchr(path, '\\'))
		g_string_replace(expanded, "%", "%%", 0);
	g_string_append(expanded, path + 1);
	return arena_strdup(pool, expanded->str);
}
