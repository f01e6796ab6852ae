/* The core goes by the wall clock, because its times are stored and shown. That clock may be set,
 * so it is held against the monotonic one, which also stands still while the host sleeps. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "controller/internal.h"

#define CLOSE_READINGS_US 1000

void timekeeping_update(controller *self)
{
	int64_t before_us = 0;
	int64_t now_us = 0;
	do {
		before_us = g_get_monotonic_time();
		now_us = clock_now_us();
	} while (g_get_monotonic_time() - before_us > CLOSE_READINGS_US);
	int64_t step_us = now_us - before_us - self->clock_offset_us;
	if (self->clock_offset_us && llabs(step_us) >= CLOCK_LEAST_STEP_US) {
		log_info("the clock has stepped by %+.1f s", (double)step_us / SECOND_US);
		core_clock_stepped(self->core, step_us);
	}
	self->clock_offset_us += step_us;
	core_set_time(self->core, now_us);
}
