/* The cgroup root: the group in which an agent keeps its node's jobs.
 *
 *   BASE/                        the v2 group that the daemons were started in, or JOBS_UNIT's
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

/* slipway-jobs.service: a systemd unit that is only a delegated cgroup, so that jobs live outside
 * the unit of their agent, which can then be stopped and started at will.
 *
 *   slipway.slice/
 *     slipway-agent.service/    agents, their hooks and the meter; for a user, slipway.service
 *     slipway-jobs.service/     the parent of their cgroup roots
 *       slipway-daemons/        the unit's own process, spawners and shepherds
 *
 * A process finds the unit beside its own group, so it needs no setting. */

#define JOBS_UNIT "slipway-jobs.service"

/* The unit's group. NULL unless it is the caller's, or beside that. */
char *jobs_unit_find(void);
/* Moves the caller into the unit, if there is one. */
bool jobs_unit_enter(GError **error);
/* Is the unit's process, without which systemd would remove the group. Ends on SIGTERM. */
bool jobs_unit_hold(GError **error);

/* A file in a node's folder that says how the node contains its jobs, and which cgroups it has
 * made, so that a later process can remove those of an agent that was killed. */

typedef struct {
	char *method;      /* NULL if no agent has run */
	char *detail;      /* in plain words: what that enforces, and why not more */
	GPtrArray *groups; /* the paths of cgroup roots */
} contain_record;

contain_record contain_record_read(const char *node_folder);
bool contain_record_write(const contain_record *record, const char *node_folder, GError **error);
void contain_record_clear(contain_record *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(contain_record, contain_record_clear)

/* For a cluster that has stopped: removes the cgroup roots of each node in the folder. */
void contain_record_remove_all(const char *nodes_folder);
