#include "node/contain/jobs_unit.h"

#include <signal.h>
#include <unistd.h>

#include "base/notify.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_root.h"

char *jobs_unit_find(void)
{
	g_autofree char *own = cgroup_find_own(NULL);
	g_autofree char *slice = own ? g_path_get_dirname(own) : NULL;
	g_autofree char *unit = slice ? g_build_filename(slice, JOBS_UNIT, NULL) : NULL;
	return unit && g_file_test(unit, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&unit) : NULL;
}

static char *find_daemons_group(void)
{
	g_autofree char *unit = jobs_unit_find();
	return unit ? g_build_filename(unit, DAEMONS_CGROUP, NULL) : NULL;
}

static bool enter(const char *group, GError **error)
{
	return !group ||
	       (cgroup_make(group, error) && cgroup_write(group, "cgroup.procs", "0", error));
}

bool jobs_unit_enter(GError **error)
{
	g_autofree char *group = find_daemons_group();
	return enter(group, error);
}

bool jobs_unit_hold(GError **error)
{
	sigset_t stop;
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	g_autofree char *group = find_daemons_group();
	if (!enter(group, error))
		return false;
	g_autofree char *manager = notify_take_address();
	notify_ready(manager);
	TEMP_FAILURE_RETRY(sigwaitinfo(&stop, NULL));
	/* The host is shutting down. Shepherds go before their tasks, so that the jobs count as
	 * lost and are requeued, not as failed. */
	if (group)
		cgroup_kill(group);
	return true;
}
