/* Which cluster a command talks to. */
#pragma once

#include "base/error.h"

/* The absolute path in $SLIPWAY_DIR, else of the system's cluster, else of the user's *own. Where a
 * user has no home and somebody else has taken its stand-in, it says so and exits. */
char *locate_cluster(bool *own);

/* The folder that the user's own cluster is in. */
char *locate_state_folder(void);

/* Makes sure that the user's own cluster is up, and returns quickly if it is. */
bool locate_start_own(const char *dir, GError **error);
