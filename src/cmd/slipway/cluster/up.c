/* slipway up, down, env and with. cluster.c starts and stops the daemons, and keeper.c does it for
 * `with`. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/notify.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/keeper.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

/* `slipway up --foreground`: a cluster's daemons on this host as one service, for systemd or a
 * container to run. */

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

/* Starts the daemons anew, and stops them on SIGTERM or SIGINT. Jobs go on, and their commands wait
 * as through any outage. Succeeds too after `slipway down`. If a daemon dies, it stops the rest and
 * fails: starting again is for whoever runs it. */
static bool foreground_run(const char *dir, const saved_options *given, GError **error)
{
	signal(SIGCHLD, SIG_DFL);
	sigset_t signals = process_block_signals(SIGNALS(SIGCHLD, SIGINT, SIGTERM));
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

#define UP_PURPOSE                                                                                 \
	"Start a cluster, or the daemons that it lacks, and wait until its nodes are ready.\n"     \
	"Daemons of another build are replaced. The cluster remembers its options."

int up_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_UP, UP_PURPOSE, argc, argv))
		return args.exit_status;
	if (args.joined && !folder_is_joined(args.dir)) {
		report_error("%s has not joined a cluster", args.dir);
		report_hint("give 'slipway join' a token from 'slipway invite'");
		return EXIT_FAILURE;
	}
	g_autoptr(GError) error = NULL;
	if (!shared_folders_become_owner(args.dir, &error))
		return report_exit(error);
	if (args.foreground)
		return foreground_run(args.dir, args.given, &error) ? EXIT_SUCCESS
								    : report_exit(error);
	int started = cluster_start(args.dir, args.given, START_MISSING, &error);
	if (started < 0)
		return report_exit(error);
	if (isatty(STDERR_FILENO))
		report_info("the cluster in %s %s", args.dir, started ? "is up" : "was already up");
	return EXIT_SUCCESS;
}

#define DOWN_PURPOSE "Stop a cluster's daemons. Its queue and history stay."

int down_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_DOWN, DOWN_PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	if (!shared_folders_become_owner(args.dir, &error) ||
	    !cluster_stop(args.dir, args.cancel, TIME_NEVER, &error)) {
		report_error("%s", error->message);
		if (g_error_matches(error, SLIPWAY_ERROR, ERROR_NODES_BUSY))
			report_hint("wait for them, or cancel them with 'slipway down --cancel'");
		return EXIT_FAILURE;
	}
	if (!state_folder_exists(args.dir))
		report_warning("there is no cluster in %s", args.dir);
	return EXIT_SUCCESS;
}

#define ENV_PURPOSE "Print the lines that point a shell at a cluster: eval \"$(slipway env)\""

static void print_export(const char *name, const char *value)
{
	g_autofree char *quoted = g_shell_quote(value);
	printf("export %s=%s\n", name, quoted);
}

int env_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_ENV, ENV_PURPOSE, argc, argv))
		return args.exit_status;
	g_autofree char *path = shell_path();
	print_export(FOLDER_VARIABLE, args.dir);
	print_export("PATH", path);
	if (!state_folder_has_run(args.dir) && !nest_folder_exists(args.dir))
		report_warning("no cluster is running in %s; 'slipway up' starts one", args.dir);
	return EXIT_SUCCESS;
}

#define WITH_PURPOSE "Run COMMAND against a cluster that lasts as long as it does."

int with_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_WITH, WITH_PURPOSE, argc, argv))
		return args.exit_status;
	g_autofree char *dir = args.dir ? g_strdup(args.dir) : keeper_temporary_name("with");
	keeper_plan plan = { dir, !args.dir, args.given, args.command };
	return keeper_fork(&plan, keeper_run);
}
