#include <signal.h>
#include <sys/wait.h>

#include "unit.h"

#include "base/process.h"
#include "base/text.h"

/* Runs a script, and returns once it has written a line. */
static pid_t start_script(const char *script, const char *variable)
{
	process_become_subreaper();
	pid_t pid = 0;
	auto_close int output = -1;
	assert_true(g_spawn_async_with_pipes(NULL,
					     (char *[]){ "/bin/sh", "-c", (char *)script, NULL },
					     (char *[]){ (char *)variable, NULL },
					     G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
					     NULL, NULL, &pid, NULL, &output, NULL, NULL));
	char byte = 0;
	assert_int_equal(read(output, &byte, 1), 1);
	return pid;
}

static int shell_status_of(pid_t child)
{
	int status = 0;
	assert_int_equal(waitpid(child, &status, 0), child);
	return process_shell_status(status);
}

TEST(descendants_are_listed_parents_first)
{
	pid_t shell = start_script("sleep 60 & sleep 60 & echo; wait", NULL);
	g_autoptr(GArray) children = process_children(getpid());
	g_autoptr(GArray) descendants = process_descendants(getpid());
	assert_int_equal(children->len, 1);
	assert_int_equal(descendants->len, 3);
	assert_int_equal(g_array_index(descendants, pid_t, 0), shell);
	assert_int_equal(process_signal_descendants(getpid(), SIGTERM), 3);
	assert_int_equal(shell_status_of(shell), 128 + SIGTERM);
	process_end_descendants();
}

TEST(neither_setsid_nor_forking_escapes_a_subreaper)
{
	start_script("(setsid sleep 60 &); echo; for i in $(seq 200); do sleep 60 & done", NULL);
	process_end_descendants();
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
	assert_int_equal(errno, ECHILD);
}

TEST(a_last_signal_misses_nothing_that_is_being_forked)
{
	for (int round = 0; round < 20; round++) {
		start_script("for i in $(seq 200); do sleep 30 & [ $i != 5 ] || echo; done; wait",
			     NULL);
		process_terminate_descendants(getpid(), SIGTERM);
		for (int status = 0; waitpid(-1, &status, 0) > 0;)
			assert_int_equal(process_shell_status(status), 128 + SIGTERM);
	}
}

TEST(only_marked_processes_are_killed)
{
	g_autofree char *random = text_random_hex(16);
	g_autofree char *mark = g_strconcat("MARK=", random, NULL);
	g_autofree char *longer = g_strconcat(mark, "0", NULL);
	pid_t marked = start_script("echo; while :; do sleep 60; done", mark);
	pid_t other = start_script("echo; sleep 60", longer);
	process_kill_marked(mark);
	assert_int_equal(shell_status_of(marked), 128 + SIGKILL);
	assert_int_equal(process_fate(other), PROCESS_LIVES);
	process_end_descendants();
}

TEST(a_killed_process_no_longer_counts_as_living)
{
	pid_t child = start_script("echo; exec sleep 60", NULL);
	assert_int_equal(process_fate(child), PROCESS_LIVES);
	kill(child, SIGKILL);
	assert_int_not_equal(process_fate(child), PROCESS_LIVES);
	assert_int_equal(waitid(P_PID, (id_t)child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_int_equal(process_fate(child), PROCESS_GONE);
	assert_int_equal(shell_status_of(child), 128 + SIGKILL);
	assert_int_equal(process_fate(child), PROCESS_GONE);
}

TEST(resetting_undoes_ignoring_and_blocking)
{
	pid_t child = fork();
	if (!child) {
		sigset_t all;
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		signal(SIGUSR1, SIG_IGN);
		process_reset_signals();
		_exit(raise(SIGUSR1));
	}
	assert_int_equal(shell_status_of(child), 128 + SIGUSR1);
}

TEST(signals_go_by_name_or_number)
{
	assert_int_equal(process_signal_parse("USR1"), SIGUSR1);
	assert_int_equal(process_signal_parse("sigterm"), SIGTERM);
	assert_int_equal(process_signal_parse("9"), SIGKILL);
	const char *const bad[] = { "", "0", "999", "SIG", "SIG9", "NONE" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_int_equal(process_signal_parse(bad[i]), -1);
}
