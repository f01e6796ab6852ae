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

/* For job_events.c. An event is known by the number that sending it returns. */
bool meter_may_want_events(const agent *self);
uint64_t meter_send_event(const agent *self, MeterEvent *event);
/* jobs_review is called when the job's last event has passed. */
void meter_await_event(const node_job *job);
/* It was answered, or is no longer waited for. */
bool meter_has_passed(const agent *self, uint64_t event);

/* Has the meter read, unless it just did, and then hands the question to steps_measure. */
void meter_measure(agent *self, const Measure *question);
/* What a running step has used on this node, up to the last sample. False if that is unknown. */
bool meter_step_energy(const node_step *step, uint64_t *energy_uj);
