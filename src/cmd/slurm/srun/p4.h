/* srun's side of --mpi=mpich1_p4. The library forks a node's ranks from one task, so the step is
 * allocated as asked and then launched with one task a node. */
#pragma once

#include "cmd/common/job_options.h"
#include "mpi/p4/rendezvous.h"

/* Opens the rendezvous, tells the tasks of it and of the ranks that they stand for, and cuts
 * srun's copy of the step down to one task a node. Call it before launch_prepare. */
p4_rendezvous *p4_prepare(uv_loop_t *loop, request_component *component, StepPart *granted,
			  GError **error);
