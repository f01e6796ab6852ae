/* What a running step has used so far. */
#pragma once

#include "cmd/common/client.h"

/* Asks the step's nodes, and puts their answer into `step` too. Says which of them were silent.
 * A step that has ended is ERROR_JOB_DONE. */
StepUsage *live_measure(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
			arena *pool, GError **error);
