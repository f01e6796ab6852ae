#pragma once

#include "spec/draft.h"

/* Puts the GPU options into the shape, with the counts of nodes and tasks that follow from them.
 * A step that `starts_ranks` is mpirun's daemon, which needs all that the job has on its node. */
bool gpus_resolve(draft *self, bool starts_ranks);

/* For the step of srun's own job: takes out what only said how large that job is to be. */
void gpus_leave_to_job(Shape *shape);
