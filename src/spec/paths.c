#include "spec/paths.h"

#include <errno.h>
#include <string.h>

#include "spec/inputs.h"

char *paths_absolute(const request_context *context, arena *pool, const char *path, GError **error)
{
	const char *folder = *path == '/' ? "/" : context->work_dir;
	if (!folder) {
		errno = context->work_dir_errno;
		fail_errno(error, "cannot find the current folder");
		return NULL;
	}
	/* After a symbolic link, only the kernel knows where ".." leads. */
	if (strstr(path, "/.."))
		return arena_adopt(pool, g_build_filename(folder, path, NULL));
	return arena_adopt(pool, g_canonicalize_filename(path, folder));
}

const char *paths_expand_home(const request_context *context, arena *pool, const char *path,
			      bool is_pattern)
{
	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return path;
	const char *home = inputs_get(context, "HOME");
	g_autoptr(GString) expanded = g_string_new(home ? home : context->find_home());
	if (is_pattern && !strchr(path, '\\'))
		g_string_replace(expanded, "%", "%%", 0);
	g_string_append(expanded, path + 1);
	return arena_strdup(pool, expanded->str);
}
