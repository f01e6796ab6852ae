/* srun at the root of the step tree, from the launch to the last task's exit. */
#pragma once

#include "cmd/common/allocation.h"
#include "cmd/slurm/srun/launch.h"

/* Returns srun's exit status. If srun's own job has gone back to the queue instead, with nothing
 * started and no input read, *put_back is its record; else NULL. `prepared` is for launch_prepare.
 */
int run_tasks(job_link *to, request *asked, const StepGranted *granted, launch *prepared,
	      const JobRecord **put_back);
