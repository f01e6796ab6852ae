/* PMIx_Spawn's arguments as a request for the hub. One that cannot be honoured says why in its
 * `unsupported`, and still goes there: the hub's srun can tell the user, and can end the step. */
#pragma once

#include <pmix_server.h>

#include "base/arena.h"
#include "mpi/hub.pb-c.h"

/* It points into `apps`. */
SpawnRequest *spawn_describe(arena *pool, const pmix_info_t info[], size_t info_count,
			     const pmix_app_t apps[], size_t app_count);
