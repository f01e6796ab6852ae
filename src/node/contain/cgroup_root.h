/* The cgroup root: the group in which an agent keeps its node's jobs.
 *
 *   BASE/                        the v2 group that the daemons were started in, or jobs_unit.h's
 *     slipway-daemons/           where they have moved, if BASE had to be emptied
 *     slipway-NODE-RANDOM/       a cgroup root
 *       job_7.0/step_batch/      a step of the first attempt at job 7
 *
 * A group that gives controllers to those below it must hold no process. BASE is emptied, and its
 * settings are changed, only if every process in it is Slipway's own. */
#pragma once

#include "base/error.h"

#define DAEMONS_CGROUP "slipway-daemons"

/* Makes a cgroup root with the memory controller beneath the caller's group, or finds it again. A
 * failure says in plain words what is lacking, and leaves nothing behind. */
char *cgroup_root_open(const char *name, GError **error);
/* Whether its groups can be kept to CPUs too. */
bool cgroup_root_has_cpuset(const char *group);
/* Kills what is in it and removes it. After the last one, the base is as it was found. */
void cgroup_root_remove(const char *group);

typedef struct {
	uint64_t memory_mb;    /* 0 is no limit */
	uint32_t swap_percent; /* of that, on top of it */
	const char *cpus;      /* the kernel's numbers; NULL is all */
} cgroup_limits;

/* Makes a job's or a step's group. With `for_groups`, those below it can have limits too. */
bool cgroup_root_make_group(const char *group, const cgroup_limits *limits, bool for_groups,
			    GError **error);
