/* Tasks start in a v2 group, which nothing of theirs leaves by itself. The shepherd stays outside.
 */
#include "base/limits.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_fds.h"
#include "node/contain/method.h"

static pid_t fork_task(const step_processes *step)
{
	return step->fds ? cgroup_fds_fork_blocked(step->fds) : cgroup_fork_blocked(step->group);
}

static void freeze(const step_processes *step, bool frozen)
{
	if (step->fds)
		cgroup_fds_freeze(step->fds, frozen);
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

static step_totals count(const step_processes *step)
{
	return (step_totals){ { read_key(step, "cpu.stat", "user_usec"),
				read_key(step, "cpu.stat", "system_usec") },
			      peak_kb(step) };
}

static uint64_t count_oom_kills(const step_processes *step)
{
	return read_key(step, "memory.events", "oom_kill");
}

const contain_method cgroup_method = { "cgroup", fork_task, freeze, count, count_oom_kills };
