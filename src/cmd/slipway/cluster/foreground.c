#include "cmd/slipway/cluster/foreground.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/notify.h"
#include "base/process.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

static bool was_taken_down(const char *dir)
{
	g_autofree char *link = folder_run_link(dir);
	return !g_file_test(link, G_FILE_TEST_IS_SYMLINK);
}

static bool check_running(const daemons *set, GError **error)
{
	for (size_t i = 0; i < set->count; i++) {
		if (daemons_pid(set, i))
			continue;
		g_autofree char *who = daemons_describe(&set->entries[i]);
		return fail(error, ERROR_SYSTEM, "%s has ended", who);
	}
	return true;
}

/* Returns whether to go on. The lock waits for a command that is stopping daemons on purpose. */
static bool review(const char *dir, bool told_to_stop, GError **error)
{
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	if (lock < 0 || was_taken_down(dir))
		return false;
	g_autoptr(daemons) set = daemons_load(dir, error);
	if (!set)
		return false;
	if (!told_to_stop && check_running(set, error))
		return true;
	daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + DAEMONS_STOP_US,
		     told_to_stop ? error : NULL);
	return false;
}

bool foreground_run(const char *dir, const saved_options *given, GError **error)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	/* Daemons are started as orphans, and this makes them its children. */
	process_become_subreaper();
	g_autofree char *manager = notify_take_address();
	if (cluster_start(dir, given, START_ANEW, error) < 0)
		return false;
	notify_ready(manager);

	g_autoptr(GError) why = NULL;
	for (bool going = true; going;) {
		int number = TEMP_FAILURE_RETRY(sigwaitinfo(&signals, NULL));
		while (waitpid(-1, NULL, WNOHANG) > 0)
			continue;
		going = review(dir, number != SIGCHLD, &why);
	}
	return !why || fail(error, why->code, "%s", why->message);
}
