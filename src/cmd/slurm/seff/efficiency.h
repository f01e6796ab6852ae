/* How much of what it held a job has used. */
#pragma once

#include "wire/message.h"

typedef struct {
	uint64_t wall_us; /* without suspensions */
	uint64_t cpu_us, held_cpu_us;
	/* Over all nodes. Each task counts with its peak for as long as its step ran, so with more
	 * than one the sum may never have been reached. */
	uint64_t peak_kb, held_kb;
	bool peak_is_estimate;
} efficiency;

/* For a job that has started, with its steps. */
efficiency efficiency_of(const JobRecord *job, int64_t now_us);
