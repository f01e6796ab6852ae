/* Daemons that are outdated: they run another program than the slipwayd beside this command,
 * because that has been replaced or they came from another install. */
#pragma once

#include "cmd/slipway/cluster/daemons.h"

bool upgrade_is_due(const daemons *set);
/* If it is, stops the daemons, so that the caller starts new ones. Jobs go on under their
 * shepherds, and a spawner leaves with the last of those. Daemons that a service runs are left to
 * it, which is an error. The caller holds the folder's lock. */
bool upgrade_stop_outdated(daemons *set, GError **error);
