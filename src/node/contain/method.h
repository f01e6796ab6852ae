/* The ways to keep hold of a step's processes on a node. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "node/contain/proc_scan.h"

/* Where a step's processes are: below its shepherd, and in its cgroup if it has one. */
typedef struct {
	pid_t shepherd;
	const char *group;
	struct cgroup_fds *fds; /* for a shepherd that has given up root, or NULL */
} step_processes;

/* What the kernel has counted for the step as a whole. 0 is not known. */
typedef struct {
	cpu_time cpu;
	uint64_t peak_kb; /* it may include the cache of files that are gone by now */
} step_totals;

typedef struct {
	const char *name;
	/* As process_fork_blocked. Only the shepherd calls it. */
	pid_t (*fork)(const step_processes *step);
	void (*freeze)(const step_processes *step, bool frozen);
	step_totals (*count)(const step_processes *step);
	/* How many processes the kernel has killed for want of memory. */
	uint64_t (*count_oom_kills)(const step_processes *step);
} contain_method;

extern const contain_method cgroup_method, sampling_method;

static inline const contain_method *method_for(const char *group)
{
	return group ? &cgroup_method : &sampling_method;
}

/* A running step's user and system time, also of processes that have ended, for any process of the
 * agent's user. `cpu_path` is either the folder of a v2 cgroup, or a file on which the step's
 * shepherd holds a lock. The first costs one read, and the second a few for each of its processes.
 *
 * False before the step has begun and after it has ended. Without a cgroup a reading is in clock
 * ticks, and misses a process that is reaped at that moment, so it can be lower than the last. */
bool method_read_cpu_us(const char *cpu_path, uint64_t *cpu_us);

/* A cgroup stays root's, so that its job can neither leave it nor lift its limits. A shepherd opens
 * the two files that it needs while it is still root, and the kernel goes by who opened them. */

typedef struct cgroup_fds cgroup_fds;

/* It lasts as long as the process. */
cgroup_fds *cgroup_fds_open(const char *group, GError **error);
