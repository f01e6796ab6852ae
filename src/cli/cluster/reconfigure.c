#include "cli/cluster/reconfigure.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/premises.h"
#include "config/folder.h"

/* The options are saved only if the file has changed, so an edit of the folder's own config counts
 * too. */
static bool reread_file(const char *dir, const recipe *remembered, bool *changed, GError **error)
{
	if (!remembered->config_path)
		return true;
	g_autoptr(recipe) given = recipe_new();
	g_autoptr(recipe) merged = recipe_load(dir, error);
	if (!merged || !recipe_add(given, "config", remembered->config_path, error))
		return false;
	g_autofree char *change = recipe_merge(merged, given);
	if (!change)
		return true;
	g_autoptr(config) settings = recipe_config(merged, error);
	*changed = settings != NULL;
	return settings && recipe_save(merged, dir, error);
}

static bool ask(client *controller, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	return client_expect(controller, MESSAGE_EMPTY(RECONFIGURE, reconfigure),
			     MESSAGE__BODY_DONE, pool, error);
}

static bool renew(client *controller, const char *dir, GError **error)
{
	auto_close int lock = premises_lock(dir, TIME_NEVER, error);
	g_autoptr(recipe) remembered = lock < 0 ? NULL : recipe_load(dir, error);
	bool changed = false;
	if (remembered && reread_file(dir, remembered, &changed, error) && ask(controller, error))
		return true;
	if (changed)
		recipe_save(remembered, dir, NULL);
	return false;
}

bool reconfigure_cluster(client *controller, GError **error)
{
	const char *dir = client_dir(controller);
	g_autofree char *store = folder_store(dir);
	/* On another host, or for another user, the files are not this command's to write. */
	if (access(store, W_OK) < 0 || !premises_check_owner(dir, NULL))
		return ask(controller, error);
	g_autoptr(recipe) same = recipe_new();
	return renew(controller, dir, error) && cluster_start(dir, same, START_QUICK, error) >= 0;
}
