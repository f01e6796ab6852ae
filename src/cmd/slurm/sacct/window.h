/* The stretch of time that sacct looks at. It shows the jobs that were eligible or ran in it; with
 * --state, those that were in such a state in it. */
#pragma once

#include "cmd/common/listing/listing.h"

#define WINDOW_UNSET INT64_C(-1)

/* Both ends are inside it. */
typedef struct {
	int64_t start_us, end_us;
} window;

/* Gives each end that is WINDOW_UNSET Slurm's default, which depends on the filter. */
void window_complete(window *self, const job_filter *filter, int64_t now_us);

bool window_has(const window *self, const job_filter *filter, const JobRecord *job);

/* Moves the start and end of the job and its steps into the window. */
void window_truncate(const window *self, JobRecord *job, int64_t now_us);
