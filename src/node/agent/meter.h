/* The agent's side of its meter. None of these waits for it. */
#pragma once

#include "node/agent/internal.h"

/* How long a job's release, or the controller's question, is held up by a meter that is late. */
#define METER_TIMEOUT_US (2 * SECOND_US)

/* Before steps are recovered. A meter that cannot start is tried again. */
void meter_start(agent *self);
void meter_stop(agent *self);
/* After the config has been read again. */
void meter_reconfigured(agent *self);
/* After each Register. */
void meter_registered(agent *self);
/* Takes the controller's energy_committed and energy_flush. */
void meter_order(agent *self, const Message *order);

/* Has the meter read, unless it just did, and then hands the question to steps_measure. */
void meter_measure(agent *self, const Measure *question);
/* What a running step has used on this node, up to the last sample. False if that is unknown. */
bool meter_step_energy(const node_step *step, uint64_t *energy_uj);

/* Tells the meter when a job or a step begins and ends on this node, and what it holds. */

void job_events_job_began(node_job *job, const Allocate *order);
/* Whether the job's last batch has gone out, or is no longer waited for. If not, jobs_review is
 * called when it has. */
bool job_events_job_ended(node_job *job);
/* While the step still has its grant. */
void job_events_step_began(node_step *step);
/* Once it has its result. */
void job_events_step_ended(node_step *step);
