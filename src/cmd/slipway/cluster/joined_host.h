/* The folder of a host that has joined a cluster. Its one daemon is an agent. */
#pragma once

#include "cmd/slipway/cluster/cluster.h"
#include "wire/message.h"

/* Makes `dir` the folder for this invitation, and starts its agent. */
bool joined_host_join(const char *dir, Invitation *invitation, GError **error);

/* The same for a temporary folder, which -M is not told of; and starting its agent again. With
 * `logs_here`, the agent logs to standard error. */
bool joined_host_join_temporary(const char *dir, Invitation *invitation, bool logs_here,
				GError **error);
bool joined_host_restart_temporary(const char *dir, bool logs_here, GError **error);

/* What cluster_start and cluster_stop do for such a folder. An agent is started even while the
 * controller is away, since it waits for that. */
int joined_host_start(const char *dir, start_mode mode, GError **error);
bool joined_host_stop(const char *dir, bool cancel, int64_t deadline_us, GError **error);
