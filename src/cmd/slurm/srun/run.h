/* srun at the root of the step tree, from the launch to the last task's exit. */
#pragma once

#include "cmd/common/allocation.h"

/* Returns srun's exit status. */
int run_tasks(job_link *to, request *asked, const StepGranted *granted);
