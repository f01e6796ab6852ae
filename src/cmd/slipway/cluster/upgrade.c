#include "cmd/slipway/cluster/upgrade.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/install.h"
#include "base/process.h"
#include "cmd/slipway/cluster/meters.h"
#include "config/folder.h"

#define PARENT_LABEL "\nPPid:"
#define FOREGROUND_OPTION "\0--fo"

/* With no slipwayd to start, nothing is. ESTALE is a program that another host has replaced. */
static bool is_outdated(pid_t pid)
{
	g_autofree char *program = install_path(INSTALL_DAEMON);
	g_autofree char *running = g_strdup_printf("/proc/%d/exe", pid);
	struct stat ours;
	struct stat theirs;
	if (pid <= 0 || stat(program, &ours) < 0)
		return false;
	if (stat(running, &theirs) < 0)
		return errno == ESTALE;
	return ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
}

static pid_t find_outdated(const daemons *set)
{
	for (size_t i = 0; i < set->count; i++) {
		pid_t pid = daemons_pid(set, i);
		if (is_outdated(pid))
			return pid;
	}
	return 0;
}

bool upgrade_is_due(const daemons *set)
{
	return find_outdated(set) != 0;
}

static GString *read_of(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return file_read(path, MIB, NULL);
}

/* Under `slipway up --foreground`. New daemons would be outside its care, and its cgroup. */
static bool belongs_to_service(pid_t pid)
{
	g_autoptr(GString) status = read_of(pid, "status");
	const char *label = status ? strstr(status->str, PARENT_LABEL) : NULL;
	pid_t parent = label ? (pid_t)strtol(label + strlen(PARENT_LABEL), NULL, 10) : 0;
	g_autoptr(GString) words = read_of(parent, "cmdline");
	return words && process_is_named(parent, "slipway") &&
	       memmem(words->str, words->len, FOREGROUND_OPTION, sizeof(FOREGROUND_OPTION) - 1);
}

bool upgrade_stop_outdated(daemons *set, GError **error)
{
	pid_t outdated = find_outdated(set);
	if (outdated && belongs_to_service(outdated))
		return fail(
			error, ERROR_INVALID,
			"the daemons in %s are outdated, and a service runs them; restart that, as "
			"with %s, and jobs go on",
			set->dir,
			folder_is_joined(set->dir)
				? "'systemctl restart slipway-agent'"
				: "'systemctl restart slipway-controller' or 'systemctl --user "
				  "restart slipway'");
	if (outdated &&
	    !daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + DAEMONS_STOP_US, error))
		return false;
	/* A meter leaves with its last agent, unless a new one is quicker. Agents start another. */
	g_autoptr(GArray) meters = meters_pids(set->dir);
	for (guint i = 0; i < meters->len; i++) {
		if (is_outdated(g_array_index(meters, pid_t, i)))
			kill(g_array_index(meters, pid_t, i), SIGTERM);
	}
	return true;
}
