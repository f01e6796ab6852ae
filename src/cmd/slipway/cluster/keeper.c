#include "cmd/slipway/cluster/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/program.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "cmd/slipway/energy/ask.h"
#include "config/folder.h"

/* Jobs, and then whatever else is left, get this long to end in good order. */
#define CANCEL_GRACE_US SECOND_US
#define ORPHAN_GRACE_US (SECOND_US / 2)
#define ORPHAN_PAUSE_US 2000
#define INNER_KEEPER_GRACE_US (30 * SECOND_US)

#define KEEPER_NAME "slipway-keeper"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define NAME_RANDOM_BYTES 8

static int report_unrunnable(const char *name, bool is_folder)
{
	int cause = errno;
	report_error("cannot run %s: %s", name, g_strerror(cause));
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

keeper_signal keeper_read_signal(int signal_pipe)
{
	keeper_signal message;
	return read(signal_pipe, &message, sizeof(message)) == sizeof(message)
		       ? message
		       : (keeper_signal){ SIGKILL };
}

/* Reaps whatever has ended. Returns whether the command was among that. */
static bool reap(pid_t command, int *wait_status)
{
	for (pid_t pid = 0; (pid = waitpid(-1, wait_status, WNOHANG)) > 0;) {
		if (pid == command)
			return true;
	}
	return false;
}

static int await_command(pid_t command, int signal_pipe, int children)
{
	int wait_status = 0;
	while (!reap(command, &wait_status)) {
		struct pollfd events[] = { { signal_pipe, POLLIN }, { children, POLLIN } };
		poll(events, G_N_ELEMENTS(events), -1);
		struct signalfd_siginfo unused;
		if (events[1].revents && read(children, &unused, sizeof(unused)) < 0)
			return EXIT_NO_CLUSTER;
		if (!events[0].revents)
			continue;
		keeper_signal message = keeper_read_signal(signal_pipe);
		if (!message.from_terminal)
			kill(command, message.number);
		if (message.number == SIGKILL)
			return EXIT_BY_SIGNAL + SIGKILL;
	}
	return process_shell_status(wait_status);
}

char *keeper_temporary_name(const char *command)
{
	g_autofree char *random = text_random_hex(NAME_RANDOM_BYTES);
	g_autofree char *path =
		g_strconcat(g_get_tmp_dir(), "/slipway-", command, "-", random, NULL);
	return g_canonicalize_filename(path, NULL);
}

int keeper_watch_children(void)
{
	sigset_t child = process_signal_set(SIGNALS(SIGCHLD));
	return signalfd(-1, &child, SFD_CLOEXEC);
}

pid_t keeper_start_command(const keeper_plan *plan)
{
	g_autoptr(environment) env = shell_environment(plan->dir);
	g_autofree char *path = shell_path();
	environment_set(env, "PATH", path);
	program_spec spec = { plan->command, env, .mask = &plan->mask };
	pid_t command = program_start_command(&spec, plan->group, report_unrunnable);
	if (command < 0)
		report_unrunnable(plan->command[0], false);
	return command;
}

static int run_command(const keeper_plan *plan, int signal_pipe)
{
	/* A signal that came while the cluster was starting had no command to go to. */
	if (poll(&(struct pollfd){ signal_pipe, POLLIN }, 1, 0) > 0)
		return EXIT_BY_SIGNAL + keeper_read_signal(signal_pipe).number;
	auto_close int children = keeper_watch_children();
	pid_t command = children < 0 ? -1 : keeper_start_command(plan);
	return command > 0 ? await_command(command, signal_pipe, children) : EXIT_CANNOT_RUN;
}

/* Returns whether one of them lives. */
static bool kill_all_but_keepers(void)
{
	g_autoptr(GArray) pids = process_descendants(getpid());
	bool spared = false;
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		if (process_is_named(pid, KEEPER_NAME) && process_fate(pid) == PROCESS_LIVES)
			spared = true;
		else
			kill(pid, SIGKILL);
	}
	return spared;
}

void keeper_clean_up(const keeper_plan *plan)
{
	process_terminate_descendants(getpid(), SIGTERM);
	int64_t deadline_us = g_get_monotonic_time() + ORPHAN_GRACE_US;
	for (pid_t reaped = 0; reaped >= 0 && g_get_monotonic_time() < deadline_us;) {
		reaped = waitpid(-1, NULL, WNOHANG);
		if (reaped == 0)
			g_usleep(ORPHAN_PAUSE_US);
	}
	/* The keeper of an inner `slipway with` alone knows which files are its to remove. */
	deadline_us += INNER_KEEPER_GRACE_US;
	while (kill_all_but_keepers() && g_get_monotonic_time() < deadline_us)
		g_usleep(ORPHAN_PAUSE_US);
	process_end_descendants();
	if (plan->nest || !nest_lock_is_held(plan->dir))
		state_folder_remove_run(plan->dir);
	if (plan->temporary)
		file_remove_tree(plan->dir);
}

/* Makes the caller a keeper, with its temporary folder. */
static bool keeper_settle(const keeper_plan *plan)
{
	/* Nothing exists yet that a SIGKILL before this line could leave behind. */
	setpgid(0, 0);
	prctl(PR_SET_NAME, KEEPER_NAME);
	process_become_subreaper();
	if (plan->temporary && mkdir(plan->dir, S_IRWXU) < 0) {
		report_error("cannot create %s: %s", plan->dir, g_strerror(errno));
		return false;
	}
	return true;
}

int keeper_run(const keeper_plan *plan, int signal_pipe)
{
	g_autoptr(GError) error = NULL;
	if (cluster_start(plan->dir, plan->given, START_ALL, &error) < 0) {
		report_error("%s", error->message);
		/* A folder that was given may hold a running cluster, which is not ours to clean.
		 */
		if (plan->temporary)
			keeper_clean_up(plan);
		else
			process_end_descendants();
		return EXIT_NO_CLUSTER;
	}
	int status = run_command(plan, signal_pipe);
	/* A nest that has taken its folder back meanwhile is not ours to stop. */
	bool is_own = !nest_lock_is_held(plan->dir);
	G_GNUC_UNUSED auto_close int hold = is_own ? export_wait(plan->dir, signal_pipe) : -1;
	if (is_own && !nest_lock_is_held(plan->dir))
		cluster_stop(plan->dir, true, g_get_monotonic_time() + CANCEL_GRACE_US, NULL);
	keeper_clean_up(plan);
	return status;
}

/* `slipway with` or `nest` itself is only a proxy for the command: it passes signals to its keeper,
 * and returns the keeper's status. Whichever of the two is killed, the other cleans up. */

/* Those to pass on, and SIGCHLD. One that is ignored, as under nohup, stays so. */
static sigset_t awaited_signals(void)
{
	sigset_t set =
		process_heeded_signals(SIGNALS(SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2));
	sigaddset(&set, SIGCHLD);
	return set;
}

static int await_keeper(pid_t keeper, int signal_pipe, const sigset_t *awaited)
{
	int wait_status = 0;
	while (waitpid(keeper, &wait_status, WNOHANG) != keeper) {
		siginfo_t info;
		int number = sigwaitinfo(awaited, &info);
		if (number < 0 || number == SIGCHLD)
			continue;
		/* A key's signal goes to the whole group, but a hang-up may come here alone. */
		keeper_signal message = { number, info.si_code == SI_KERNEL && number != SIGHUP };
		file_write_all(signal_pipe, &message, sizeof(message));
	}
	return wait_status;
}

int keeper_fork(keeper_plan *plan, int (*keep)(const keeper_plan *plan, int signal_pipe))
{
	plan->group = getpgrp();
	sigset_t awaited = awaited_signals();
	sigset_t blocked = awaited;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &plan->mask);
	process_become_subreaper();

	int signal_pipe[2];
	pid_t keeper = pipe2(signal_pipe, O_CLOEXEC) < 0 ? -1 : fork();
	if (keeper < 0) {
		report_error("cannot start a process: %s", g_strerror(errno));
		return EXIT_NO_CLUSTER;
	}
	close(signal_pipe[keeper ? 0 : 1]);
	if (!keeper) {
		/* The keeper is in the background, and must still be able to report an error. */
		sigaddset(&blocked, SIGTTOU);
		sigprocmask(SIG_BLOCK, &blocked, NULL);
		return keeper_settle(plan) ? keep(plan, signal_pipe[0]) : EXIT_NO_CLUSTER;
	}
	int wait_status = await_keeper(keeper, signal_pipe[1], &awaited);
	if (WIFSIGNALED(wait_status))
		keeper_clean_up(plan);
	return process_shell_status(wait_status);
}
