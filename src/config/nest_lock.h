/* nest.lock in a cluster's folder, which `slipway nest` holds from before its controller starts
 * until that has gone. */
#pragma once

#include "base/error.h"

/* Returns its descriptor, or -1, with ERROR_FULL if it is held. */
int nest_lock_take(const char *dir, GError **error);
/* By any process, the caller too. */
bool nest_lock_is_held(const char *dir);
