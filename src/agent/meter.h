/* The agent's side of its meter. None of these waits for it. */
#pragma once

#include "agent/internal.h"

/* Before steps are recovered. A meter that cannot start is logged, and tried again. */
void meter_start(agent *self);
void meter_stop(agent *self);
/* After each Register. */
void meter_registered(agent *self);
/* Takes the controller's energy_committed and energy_flush. */
void meter_order(agent *self, const Message *order);

void meter_job_began(node_job *job, const Allocate *order);
/* Whether the job's last page has gone out, or is no longer waited for. If not, jobs_review is
 * called when it has. */
bool meter_job_ended(node_job *job);
/* While the step still has its grant. `cgroup` is the path of its v2 group, or NULL. */
void meter_step_began(node_step *step, const char *cgroup);
/* Once it has its result. */
void meter_step_ended(node_step *step);
/* What a running step has used on this node, up to the last sample. False if that is unknown. */
bool meter_step_energy(const node_step *step, uint64_t *energy_uj);
