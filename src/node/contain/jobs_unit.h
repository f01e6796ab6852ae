/* slipway-jobs.service: a systemd unit that is only a delegated cgroup, so that jobs live outside
 * the unit of their agent, which can then be stopped and started at will.
 *
 *   slipway.slice/
 *     slipway-agent.service/    agents, their hooks and the meter; for a user, slipway.service
 *     slipway-jobs.service/     the parent of their cgroup roots (cgroup_root.h)
 *       slipway-daemons/        the unit's own process, spawners and shepherds
 *
 * A process finds the unit beside its own group, so it needs no setting. */
#pragma once

#include "base/error.h"

#define JOBS_UNIT "slipway-jobs.service"

/* The unit's group. NULL unless it is the caller's, or beside that. */
char *jobs_unit_find(void);
/* Moves the caller into the unit, if there is one. */
bool jobs_unit_enter(GError **error);
/* Is the unit's process, without which systemd would remove the group. Ends on SIGTERM. */
bool jobs_unit_hold(GError **error);
