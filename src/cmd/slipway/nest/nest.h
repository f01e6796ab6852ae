/* What `slipway nest` takes besides the options of `slipway with`. */
#pragma once

#include "cmd/slipway/nest/agent_step.h"

typedef struct {
	const char *nodelist, *listen; /* or NULL */
	agent_step_options agent_step;
	uint32_t timeout_s;
	bool timing;
	bool is_bootstrap; /* this process is the task on one of the nodes */
} nest_options;
