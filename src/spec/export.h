/* The environment that tasks, a batch script or salloc's command start from: the caller's, after
 * --export. The variables that describe the job are added where it runs. */
#pragma once

#include "spec/draft.h"

/* Sets the component's `exported`. For sbatch and salloc, the first component's also gets the
 * variables that make each component's options the defaults of its steps. */
bool export_resolve(draft *self);
