/* Beside stock Slurm no agent watches the meter, so it has a parent of its own for that. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "energy/meter/internal.h"
#include "energy/meter_paths.h"

/* A meter that cannot start would do no better the next time. */
#define EXIT_UNFIT 3
#define SHORTEST_LIFE_US SECOND_US

static pid_t start(const meter_options *options)
{
	pid_t parent = getpid();
	pid_t child = process_fork_blocked();
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	process_reset_signals();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	g_autoptr(GError) error = NULL;
	if (getppid() != parent || meter_run(options, &error))
		exit(EXIT_SUCCESS);
	log_error("%s", error->message);
	exit(EXIT_UNFIT);
}

/* Returns the child's wait status. */
static int watch(pid_t child, const sigset_t *signals, bool *stopping)
{
	for (;;) {
		int number = sigwaitinfo(signals, NULL);
		if (number == SIGTERM || number == SIGINT) {
			*stopping = true;
			kill(child, SIGTERM);
		}
		int status = 0;
		if (waitpid(child, &status, WNOHANG | WUNTRACED) != child)
			continue;
		if (!WIFSTOPPED(status))
			return status;
		kill(child, SIGKILL);
	}
}

static int take_lock(const char *spool, GError **error)
{
	g_autofree char *home = meter_paths_home(spool, NULL);
	g_autofree char *batches = meter_paths_batches(spool);
	g_autofree char *path = g_build_filename(home, "meter" METER_LOCK_SUFFIX, NULL);
	if (g_mkdir_with_parents(home, 0770) < 0 || g_mkdir_with_parents(batches, 0770) < 0) {
		fail_errno(error, "cannot make the meter's folders in %s", spool);
		return -1;
	}
	if (file_lock_holder(path)) {
		fail(error, ERROR_FULL, "a meter of this host is using %s already", spool);
		return -1;
	}
	return file_lock(path, false, error);
}

bool meter_run_alone(const meter_options *options, GError **error)
{
	auto_close int lock = take_lock(options->spool, error);
	if (lock < 0)
		return false;
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (bool stopping = false; !stopping;) {
		int64_t start_us = g_get_monotonic_time();
		pid_t child = start(options);
		if (child < 0)
			return fail_errno(error, "cannot start the meter");
		int status = watch(child, &signals, &stopping);
		if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNFIT)
			return fail(error, ERROR_SYSTEM, "the meter cannot start");
		if (stopping)
			break;
		log_error("the meter has ended with status %d, and is started again",
			  process_shell_status(status));
		g_usleep((gulong)MAX(start_us + SHORTEST_LIFE_US - g_get_monotonic_time(), 0));
	}
	return true;
}
