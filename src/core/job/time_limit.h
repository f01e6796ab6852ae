/* The moments that follow from a time limit. Each is TIME_NEVER if there is no limit. */
#pragma once

#include "base/clock.h"

static inline int64_t time_limit_end_us(int64_t start_us, int64_t limit_s)
{
	return limit_s > 0 ? start_us + limit_s * SECOND_US : TIME_NEVER;
}

/* For --signal. One that is due at the start is put off by a tenth of the time, or it would find
 * nothing to receive it. */
static inline int64_t time_limit_warning_us(int64_t start_us, int64_t end_us, uint32_t lead_s)
{
	if (end_us == TIME_NEVER)
		return TIME_NEVER;
	return MAX(end_us - lead_s * SECOND_US, start_us + (end_us - start_us) / 10);
}
