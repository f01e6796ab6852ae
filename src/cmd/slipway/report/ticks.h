/* Round values for the axes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "cmd/slipway/report/series.h"

typedef struct {
	int64_t when_us;
	const char *format; /* of its label, for strftime */
} tick;

/* At most about ten round local times within the window, as an array of tick. */
GArray *ticks_of_time(span window);
/* The distance between ticks of an axis from 0 to `peak`: 1, 2 or 5 times a power of ten, and at
 * least 1. */
double ticks_step(double peak);
