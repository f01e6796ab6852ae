/* The part of scontrol reconfigure, create and delete that is about a cluster's folder. */
#pragma once

#include "cmd/common/client.h"

/* Sends `request`, and starts the agents of the nodes that it has added. For a reconfigure, it
 * first reads the files of `slipway up --config` again. A config that is refused changes nothing.
 * It reports its own errors, as failures of `doing`. */
bool reconfigure_cluster(client *controller, Message *request, const char *doing);
