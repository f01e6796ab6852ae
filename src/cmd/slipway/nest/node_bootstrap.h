/* The task that `slipway nest` starts on each node. agent_step.h has its protocol. */
#pragma once

#include <stdbool.h>

/* Returns the status to exit with. */
int node_bootstrap_run(bool debug);
