/* The folder of `slipway nest --dir` outside an allocation. Its cluster is idle: a controller with
 * no node to run a job on. Any command starts that, and it leaves by itself (controller/nested.h).
 */
#pragma once

#include "cmd/slipway/cluster/cluster.h"

/* Whether a nest has used `dir`. */
bool nest_folder_exists(const char *dir);
/* Whether its config is that for the time between allocations. */
bool nest_folder_is_idle(const char *dir);

/* Before any cluster is started, under the folder's lock. Refuses what would give a nest's queue
 * nodes of this host or disturb a nest that runs, and lets an idle controller make way. */
bool nest_folder_admit(const char *dir, const saved_options *given, start_mode mode,
		       GError **error);

/* For a command that has found no controller in a nest's folder: starts the idle one, unless a nest
 * of this host is about to start its own. A failure is not worth another try. */
bool nest_folder_start(const char *dir, GError **error);
