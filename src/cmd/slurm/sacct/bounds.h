/* sacct's filters on what a job asked for. A zeroed one passes every job. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/message.h"

/* 0 is no bound. */
typedef struct {
	int64_t least, most;
} range;

typedef struct {
	range nodes, cpus, time_limit_s;
	GHashTable *reasons;  /* any of them */
	GHashTable *features; /* all of them */
} job_bounds;

void job_bounds_clear(job_bounds *self);

flag_setter bounds_set_range; /* range: "4" or "2-8", where "2k" is 2048 */
flag_setter bounds_set_time;  /* int64_t seconds */

bool job_bounds_pass(const job_bounds *self, const JobRecord *job);
