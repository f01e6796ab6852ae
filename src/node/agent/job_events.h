/* Tells the meter when a job or a step begins and ends on this node, and what it holds. */
#pragma once

#include "node/agent/internal.h"

void job_events_job_began(node_job *job, const Allocate *order);
/* Whether the job's last batch has gone out, or is no longer waited for. If not, jobs_review is
 * called when it has. */
bool job_events_job_ended(node_job *job);
/* While the step still has its grant. */
void job_events_step_began(node_step *step);
/* Once it has its result. */
void job_events_step_ended(node_step *step);
