/* Drives the controller's core with a trace's jobs and a clock of its own. The core is told each
 * job's size and requested time as it arrives, and learns its run time only when it ends. */
#pragma once

#include "cmd/slipway/simulate/trace.h"
#include "core/sched/scheduler.h"

typedef struct {
	uint64_t jobs, backfilled;
	double mean_wait_s, mean_bounded_slowdown, utilisation;
	int64_t max_wait_s;
} replay_figures;

bool replay(const trace *jobs, const policy_settings *settings, replay_figures *figures,
	    GError **error);
