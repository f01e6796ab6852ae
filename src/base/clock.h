/* Points in time are microseconds since the epoch; 0 means "not yet". */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SECOND_US INT64_C(1000000)
/* Two clocks that differ by less agree, and a clock that changes by less has not been set. */
#define CLOCK_LEAST_STEP_US SECOND_US
#define TIME_NEVER INT64_MAX

static inline int64_t clock_now_us(void)
{
	return g_get_real_time();
}

/* For a timer: the milliseconds until `when_us`, rounded up; 0 if it has passed. */
uint64_t clock_ms_until(int64_t when_us);
/* Local time, as 2035-01-02T03:04:05. */
char *clock_format(int64_t when_us);
