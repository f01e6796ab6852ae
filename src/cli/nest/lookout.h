/* Follows the nested cluster's jobs from its start, and shows their progress on standard error once
 * the command has ended: until then the terminal is the command's. */
#pragma once

#include "cli/cluster/keeper.h"

typedef struct lookout lookout;

lookout *lookout_new(const keeper_plan *plan);
/* If it has shown anything, it leaves the last counts and names the jobs that have failed. */
void lookout_end(lookout *self);

/* Before a wait: the socket to wait on, or -1, and the longest that the wait may last, or -1. */
int lookout_prepare(lookout *self, int *timeout_ms);
/* When that socket is readable. */
void lookout_serve(lookout *self);

/* The command has ended. */
void lookout_show(lookout *self);
/* Waits for news of the present, since the last may be a moment old. */
void lookout_catch_up(lookout *self);
