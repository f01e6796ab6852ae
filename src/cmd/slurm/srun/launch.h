/* What srun sends down the step tree, and the files that it opens itself. */
#pragma once

#include "cmd/common/job_options.h"
#include "node/launch/plan.h"

typedef struct {
	plan *plan;
	/* srun's own ends of the tasks' streams. Input is -1 if no task reads from srun. */
	int streams[3];
} launch;

/* Everything is in the request's pool. `self` is zeroed at first. When it is prepared again, for
 * the job's next attempt, it keeps its streams. */
bool launch_prepare(launch *self, request *asked, const StepGranted *granted, GError **error);
