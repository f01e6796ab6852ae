/* What srun sends down the step tree, and the files that it opens itself. */
#pragma once

#include "cmd/common/job_options.h"
#include "mpi/p4/rendezvous.h"
#include "node/launch/plan.h"

typedef struct {
	plan *plan;
	/* srun's own ends of the tasks' streams. Input is -1 if no task reads from srun. */
	int streams[3];
} launch;

/* Everything is in the request's pool. `self` is zeroed at first. When it is prepared again, for
 * the job's next attempt, it keeps its streams. */
bool launch_prepare(launch *self, request *asked, const StepGranted *granted, GError **error);

/* srun's side of --mpi=mpich1_p4. The library forks a node's ranks from one task, so the step is
 * allocated as asked and then launched with one task a node. */

/* Opens the rendezvous, tells the tasks of it and of the ranks that they stand for, and cuts
 * srun's copy of the step down to one task a node. Call it before launch_prepare. */
p4_rendezvous *p4_prepare(uv_loop_t *loop, request_component *component, StepPart *granted,
			  GError **error);
