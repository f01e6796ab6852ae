/* The folder of `slipway nest --dir` outside an allocation. Its cluster is idle: a controller with
 * no node to run a job on. Any command starts that, and it leaves by itself
 * (controller/nested.c).
 */
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

bool nest_folder_exists(const char *dir)
{
	g_autoptr(saved_options) remembered = saved_options_load(dir, NULL);
	return remembered && remembered->allocation->lines->len;
}

bool nest_folder_is_idle(const char *dir)
{
	g_autofree char *path = folder_config(dir);
	g_autoptr(config) settings = config_load(path, NULL);
	return settings && settings->network.nested == NESTED_IDLE;
}

static bool fail_as_in_use(const char *dir, error_code code, GError **error)
{
	return fail(error, code,
		    "a nest is using %s, and its cluster cannot be reached from here; run the "
		    "command on the nest's host, or when its allocation has ended",
		    dir);
}

static bool declares_nodes(const saved_options *given)
{
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (given->values[i])
			return true;
	}
	return false;
}

bool nest_folder_admit(const char *dir, const saved_options *given, start_mode mode, GError **error)
{
	bool is_nest = given->allocation->lines->len;
	bool is_taken = !is_nest && nest_lock_is_held(dir);
	if (!is_taken && !nest_folder_exists(dir))
		return true;
	if (declares_nodes(given))
		return fail(
			error, ERROR_INVALID,
			"%s holds a nest's queue, whose nodes come from allocations; to run its "
			"jobs on this host instead, delete the allocation= lines of its "
			"slipway.options",
			dir);
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	bool runs_here = set && state_folder_has_run(dir) && daemons_count_running(set);
	bool is_idle = nest_folder_is_idle(dir);
	if (is_taken)
		return (runs_here && !is_idle && mode != START_ANEW) ||
		       fail_as_in_use(dir, ERROR_INVALID, error);
	return !runs_here || !is_idle || mode == START_QUICK ||
	       daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + DAEMONS_STOP_US, error);
}

bool nest_folder_start(const char *dir, GError **error)
{
	g_autofree char *link = folder_run_link(dir);
	bool is_elsewhere = !state_folder_has_run(dir) && g_file_test(link, G_FILE_TEST_IS_SYMLINK);
	if (nest_lock_is_held(dir))
		return !is_elsewhere || fail_as_in_use(dir, ERROR_UNREACHABLE, error);
	/* On a file system whose locks do not reach across hosts, the nest may well be running. */
	if (is_elsewhere)
		return fail(error, ERROR_UNREACHABLE,
			    "the cluster in %s is running on another host, or was killed there; if "
			    "it is not running, 'slipway up' opens its queue here",
			    dir);
	g_autoptr(saved_options) no_options = saved_options_new();
	return cluster_start(dir, no_options, START_QUICK, error) >= 0;
}
