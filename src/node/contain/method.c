/* The two methods of containment, which are Slurm's proctrack and jobacct_gather in one. */
#include "node/contain/method.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "node/contain/cgroup.h"

struct cgroup_fds {
	int members, freezer;
};

static int open_file(const char *group, const char *file, GError **error)
{
	g_autofree char *path = g_build_filename(group, file, NULL);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "cannot open %s", path);
	return fd;
}

cgroup_fds *cgroup_fds_open(const char *group, GError **error)
{
	auto_close int members = open_file(group, "cgroup.procs", error);
	int freezer = members < 0 ? -1 : open_file(group, "cgroup.freeze", error);
	if (freezer < 0)
		return NULL;
	return NEW(cgroup_fds, file_steal(&members), freezer);
}

/* cgroup: tasks start in a v2 group, which nothing of theirs leaves by itself. The shepherd stays
 * outside. */

static pid_t fork_in_cgroup(const step_processes *step)
{
	if (!step->fds)
		return cgroup_fork_blocked(step->group);
	pid_t pid = process_fork_blocked();
	if (pid == 0 && !file_write_all(step->fds->members, "0", 1))
		_exit(errno);
	return pid;
}

static void freeze_in_cgroup(const step_processes *step, bool frozen)
{
	if (step->fds)
		file_write_all(step->fds->freezer, frozen ? "1" : "0", 1);
	else
		cgroup_write(step->group, "cgroup.freeze", frozen ? "1" : "0", NULL);
}

static uint64_t read_key(const step_processes *step, const char *file, const char *key)
{
	uint64_t value = 0;
	cgroup_read_key(step->group, file, key, &value);
	return value;
}

/* The kernel's peak includes the cache of every file that was read or written. */
static uint64_t peak_kb(const step_processes *step)
{
	uint64_t peak = 0;
	if (!cgroup_read_number(step->group, "memory.peak", &peak))
		return 0;
	uint64_t cache = read_key(step, "memory.stat", "active_file") +
			 read_key(step, "memory.stat", "inactive_file") +
			 read_key(step, "memory.stat", "slab_reclaimable");
	return (peak - MIN(cache, peak)) / KIB;
}

static step_totals count_in_cgroup(const step_processes *step)
{
	return (step_totals){ { read_key(step, "cpu.stat", "user_usec"),
				read_key(step, "cpu.stat", "system_usec") },
			      peak_kb(step) };
}

static uint64_t count_oom_kills_in_cgroup(const step_processes *step)
{
	return read_key(step, "memory.events", "oom_kill");
}

const contain_method cgroup_method = { "cgroup", fork_in_cgroup, freeze_in_cgroup, count_in_cgroup,
				       count_oom_kills_in_cgroup };

/* Sampling: the step is whatever lies below its shepherd, a subreaper. This needs nothing of the
 * host. */

static pid_t fork_plainly(const step_processes *step)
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
static void freeze_by_signals(const step_processes *step, bool frozen)
{
	if (frozen) {
		stop_all(step->shepherd);
		return;
	}
	g_autoptr(GArray) pids = process_descendants(step->shepherd);
	for (guint i = pids->len; i-- > 0;)
		kill(g_array_index(pids, pid_t, i), SIGCONT);
}

static step_totals count_by_sampling(const step_processes *step)
{
	step_totals totals = { 0 };
	proc_scan_cpu_time(step->shepherd, &totals.cpu);
	return totals;
}

/* Here it is the agent that ends a step, and it says so. */
static uint64_t count_oom_kills_by_sampling(const step_processes *step)
{
	return 0;
}

const contain_method sampling_method = { "sampling", fork_plainly, freeze_by_signals,
					 count_by_sampling, count_oom_kills_by_sampling };

bool method_read_cpu_us(const char *cpu_path, uint64_t *cpu_us)
{
	if (g_file_test(cpu_path, G_FILE_TEST_IS_DIR))
		return cgroup_read_key(cpu_path, "cpu.stat", "usage_usec", cpu_us);
	pid_t shepherd = file_lock_holder(cpu_path);
	cpu_time used;
	if (shepherd <= 0 || !proc_scan_cpu_time(shepherd, &used))
		return false;
	*cpu_us = used.user_us + used.system_us;
	return true;
}
