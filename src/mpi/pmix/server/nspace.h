/* Starts libpmix's server, and describes the step to it as one namespace. */
#pragma once

#include <pmix_server.h>

#include "base/error.h"
#include "mpi/helper.pb-c.h"

/* When this returns, the node's ranks can connect to *port on loopback. After a failure the process
 * should exit: nothing is undone, and all that was made is in the setup's folder. */
bool nspace_serve(const HelperSetup *setup, pmix_server_module_t *module, uint16_t *port,
		  GError **error);

/* Makes another step's namespace known, unless it is. None of its ranks counts as local, even on
 * this node: they have a server and a folder for shared memory of their own. */
pmix_status_t nspace_introduce(const Namespace *other);
