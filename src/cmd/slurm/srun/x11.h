/* srun's end of --x11. The nodes get a cookie of the step's own. srun checks it on each connection,
 * and puts the user's in its place, which so never leaves this process. */
#pragma once

#include "node/launch/branches.h"
#include "node/launch/tunnels.h"

typedef struct display display;

/* These say why, when they return NULL. */
const display *x11_find_display(arena *pool);
/* Adds the step's cookie to `launch`. *tree must be set before the first tunnel opens. */
tunnels *x11_forward(Launch *launch, branches *const *tree, arena *pool);
