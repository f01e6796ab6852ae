/* The agent's side of its meter. None of these waits for it. */
#pragma once

#include "agent/internal.h"

/* How long a job's release, or the controller's question, is held up by a meter that is late. */
#define METER_PATIENCE_US (2 * SECOND_US)

/* Before steps are recovered. A meter that cannot start is tried again. */
void meter_start(agent *self);
void meter_stop(agent *self);
/* After the config has been read again. */
void meter_reconfigured(agent *self);
/* After each Register. */
void meter_registered(agent *self);
/* Whether the failure only means that the controller is of a release that keeps no ledger. The
 * meter's pages then wait for one that does. */
bool meter_refused(agent *self, const Failure *failure);
/* Takes the controller's energy_committed and energy_flush. */
void meter_order(agent *self, const Message *order);

void meter_job_began(node_job *job, const Allocate *order);
/* Whether the job's last page has gone out, or is no longer waited for. If not, jobs_review is
 * called when it has. */
bool meter_job_ended(node_job *job);
/* While the step still has its grant. */
void meter_step_began(node_step *step);
/* Has the meter read, unless it just did, and then hands the question to steps_measure. */
void meter_measure(agent *self, const Measure *question);
/* Once it has its result. */
void meter_step_ended(node_step *step);
/* What a running step has used on this node, up to the last sample. False if that is unknown. */
bool meter_step_energy(const node_step *step, uint64_t *energy_uj);
