/* `slipway up --foreground`: a cluster's daemons on this host as one service, for systemd or a
 * container to run. */
#pragma once

#include "config/saved_options.h"

/* Starts the daemons anew, and stops them on SIGTERM or SIGINT. Jobs go on, and their commands wait
 * as through any outage. Succeeds too after `slipway down`. If a daemon dies, it stops the rest and
 * fails: starting again is for whoever runs it. */
bool foreground_run(const char *dir, const saved_options *given, GError **error);
