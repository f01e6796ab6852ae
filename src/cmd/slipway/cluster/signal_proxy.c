/* `slipway with` or `nest` itself is only a proxy for the command: it passes signals to its keeper,
 * and returns the keeper's status. Whichever of the two is killed, the other cleans up. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/keeper.h"

/* Those to pass on, and SIGCHLD. One that is ignored, as under nohup, stays so. */
static sigset_t awaited_signals(void)
{
	static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
		struct sigaction action;
		if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, passed_on[i]);
	}
	return set;
}

static int await_keeper(pid_t keeper, int lifeline, const sigset_t *awaited)
{
	int wait_status = 0;
	while (waitpid(keeper, &wait_status, WNOHANG) != keeper) {
		siginfo_t info;
		int number = sigwaitinfo(awaited, &info);
		if (number < 0 || number == SIGCHLD)
			continue;
		/* A key's signal goes to the whole group, but a hang-up may come here alone. */
		keeper_signal message = { number, info.si_code == SI_KERNEL && number != SIGHUP };
		file_write_all(lifeline, &message, sizeof(message));
	}
	return wait_status;
}

int signal_proxy_run(keeper_plan *plan, int (*keep)(const keeper_plan *plan, int lifeline))
{
	plan->group = getpgrp();
	sigset_t awaited = awaited_signals();
	sigset_t blocked = awaited;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, &plan->mask);
	process_become_subreaper();

	int lifeline[2];
	pid_t keeper = pipe2(lifeline, O_CLOEXEC) < 0 ? -1 : fork();
	if (keeper < 0) {
		report_error("cannot start a process: %s", g_strerror(errno));
		return EXIT_NO_CLUSTER;
	}
	close(lifeline[keeper ? 0 : 1]);
	if (!keeper) {
		/* The keeper is in the background, and must still be able to report an error. */
		sigaddset(&blocked, SIGTTOU);
		sigprocmask(SIG_BLOCK, &blocked, NULL);
		return keeper_settle(plan) ? keep(plan, lifeline[0]) : EXIT_NO_CLUSTER;
	}
	int wait_status = await_keeper(keeper, lifeline[1], &awaited);
	if (WIFSIGNALED(wait_status))
		keeper_clean_up(plan);
	return process_shell_status(wait_status);
}
