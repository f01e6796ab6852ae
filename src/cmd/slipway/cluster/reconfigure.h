/* The part of scontrol reconfigure and scontrol create that is about a cluster's folder. */
#pragma once

#include "cmd/common/client.h"

/* Returns false. */
typedef bool failure_reporter(const GError *error);

/* Sends `request`, and starts the agents of the nodes that it has added. For a reconfigure, it
 * first reads the files of `slipway up --config` again. A config that is refused changes nothing.
 */
bool reconfigure_cluster(client *controller, Message *request, failure_reporter *report);
