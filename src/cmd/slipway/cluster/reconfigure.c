#include "cmd/slipway/cluster/reconfigure.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/output.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

/* The options are saved only if the files have changed, so an edit of the folder's own config
 * counts too. */
static bool reread_files(const char *dir, const saved_options *remembered, bool *saved,
			 GError **error)
{
	bool changed = false;
	g_autoptr(saved_options) merged = saved_options_load(dir, error);
	if (!merged || !saved_options_reread(merged, &changed, error))
		return false;
	if (!changed)
		return true;
	g_autoptr(config) settings = saved_options_config(merged, error);
	*saved = settings && saved_options_check_edits(merged, remembered, dir, error);
	return *saved && saved_options_save(merged, dir, error);
}

static bool ask(client *controller, Message *request, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	return client_expect(controller, request, MESSAGE__BODY_DONE, pool, error);
}

/* Under the lock, so that no start is under way that expects other nodes. */
static bool renew(client *controller, Message *request, const char *dir, GError **error)
{
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autoptr(saved_options) remembered = lock < 0 ? NULL : saved_options_load(dir, error);
	bool changed = false;
	if (remembered &&
	    (request->body_case != MESSAGE__BODY_RECONFIGURE ||
	     reread_files(dir, remembered, &changed, error)) &&
	    ask(controller, request, error)) {
		g_autofree char *path = folder_config(dir);
		g_autoptr(config) settings = config_load(path, error);
		return settings && shared_folders_apply(dir, settings, error);
	}
	if (changed)
		saved_options_save(remembered, dir, NULL);
	return false;
}

static bool reconfigure(client *controller, Message *request, GError **error)
{
	const char *dir = client_dir(controller);
	/* On another host, or for another user, the files are not this command's to write. */
	if (folder_is_joined(dir) || !state_folder_exists(dir) ||
	    !state_folder_check_owner(dir, NULL))
		return ask(controller, request, error);
	/* An outage is waited out before the lock is taken, which the next start needs. */
	g_autoptr(GError) why = NULL;
	g_autoptr(arena) pool = arena_new();
	if (!client_call(controller, MESSAGE_EMPTY(PING, ping), pool, &why) &&
	    why->code == ERROR_UNREACHABLE)
		return fail(error, ERROR_UNREACHABLE, "%s", why->message);
	g_autoptr(saved_options) same = saved_options_new();
	return renew(controller, request, dir, error) &&
	       cluster_start(dir, same, START_QUICK, error) >= 0;
}

static bool report(const Message *request, const char *doing, const GError *error)
{
	if (request->body_case == MESSAGE__BODY_DELETE_NODES)
		report_error("failed to delete nodes %s", request->delete_nodes);
	return say_bare_failure(doing, error);
}

bool reconfigure_cluster(client *controller, Message *request, const char *doing)
{
	const char *dir = client_dir(controller);
	g_autoptr(GError) error = NULL;
	if (!shared_folders_needs_owner(dir))
		return reconfigure(controller, request, &error) || report(request, doing, error);
	/* scontrol may have more to do as root. */
	fflush(NULL);
	pid_t child = fork();
	if (child == 0) {
		bool done = shared_folders_become_owner(dir, &error) &&
			    reconfigure(controller, request, &error);
		_exit(done || report(request, doing, error) ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	int status = 0;
	if (child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child)
		return status == 0;
	fail_errno(&error, "cannot act as the cluster's owner");
	return report(request, doing, error);
}
