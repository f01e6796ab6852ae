/* The step is whatever lies below its shepherd, a subreaper. This needs nothing of the host. */
#include <signal.h>

#include "base/process.h"
#include "node/contain/method.h"

static pid_t fork_task(const step_processes *step)
{
	return process_fork_blocked();
}

/* What was forked during one sweep is found by the next. */
static void stop_all(pid_t shepherd)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	for (bool found = true; found;) {
		found = false;
		g_autoptr(GArray) pids = process_descendants(shepherd);
		for (guint i = 0; i < pids->len; i++) {
			pid_t pid = g_array_index(pids, pid_t, i);
			if (g_hash_table_add(seen, GINT_TO_POINTER(pid)))
				found |= kill(pid, SIGSTOP) == 0;
		}
	}
}

/* Parents stop first and go on last, so that no shell sees its child stopped. */
static void freeze(const step_processes *step, bool frozen)
{
	if (frozen) {
		stop_all(step->shepherd);
		return;
	}
	g_autoptr(GArray) pids = process_descendants(step->shepherd);
	for (guint i = pids->len; i-- > 0;)
		kill(g_array_index(pids, pid_t, i), SIGCONT);
}

static step_totals count(const step_processes *step)
{
	step_totals totals = { 0 };
	proc_scan_cpu_time(step->shepherd, &totals.cpu);
	return totals;
}

/* Here it is the agent that ends a step, and it says so. */
static uint64_t count_oom_kills(const step_processes *step)
{
	return 0;
}

const contain_method sampling_method = { "sampling", fork_task, freeze, count, count_oom_kills };
