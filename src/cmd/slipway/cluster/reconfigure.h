/* scontrol reconfigure */
#pragma once

#include "cmd/common/client.h"

/* Returns false. */
typedef bool failure_reporter(const GError *error);

/* Reads the file of `slipway up --config` again, has the controller take the config, and starts the
 * agents of new nodes. A config that is refused changes nothing. */
bool reconfigure_cluster(client *controller, failure_reporter *report);
