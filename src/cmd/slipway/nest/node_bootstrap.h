/* The task that `slipway nest` starts on each node. crew.h has what it says and hears. */
#pragma once

#include <stdbool.h>

/* Returns the status to exit with. */
int outpost_run(bool debug);
