/* The queue in a few numbers, for `slipway metrics`. */
#pragma once

#include "core/core.h"
#include "wire/message.h"

/* Fills in report->queue, in one pass over the core's records. */
void queue_count_report(const core *state, SchedulerReport *report, arena *pool);
