/* Getting a step from the controller. */
#pragma once

#include "cmd/common/allocation.h"

/* The name of a component's program. */
const char *step_default_name(const request_component *component);

/* The request for srun's step, in the request's pool. */
CreateStep *step_describe(request *asked, bool in_own_job);

/* In `own`, or with NULL in the job that the request names. Waits until the step is granted; the
 * result is in the request's pool. On NULL it has said why, and set *exit_status. */
const StepGranted *step_obtain(job_link *to, request *asked, CreateStep *create,
			       const allocation *own, int *exit_status);
