#include "cli/cluster/locate.h"

#include <stdlib.h>

#include "config/folder.h"

char *locate_cluster(bool *own)
{
	const char *dir = getenv(FOLDER_VARIABLE);
	*own = !dir || !*dir;
	return *own ? g_build_filename(g_get_user_state_dir(), "slipway", g_get_host_name(), NULL)
		    : g_canonicalize_filename(dir, NULL);
}

bool locate_start_own(const char *dir, GError **error)
{
	return fail(error, ERROR_DISABLED, "starting a cluster in %s is not built yet", dir);
}
