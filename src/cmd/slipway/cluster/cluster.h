/* Starting and stopping a cluster. Each of these holds the folder's lock while it works. */
#pragma once

#include "config/saved_options.h"
#include "wire/message.h"

typedef enum {
	START_MISSING, /* whichever daemons are not running, or outdated; then wait for the nodes */
	START_QUICK,   /* only the former, and where all of them run, ask the controller nothing */
	START_ALL,     /* a cluster that is in use is an error */
	START_ANEW,    /* in place of any that run, and logging to standard error */
} start_mode;

/* Returns how many daemons it started, or -1. Bad options change nothing, and after a failure the
 * daemons that it started are stopped again. */
int cluster_start(const char *dir, const saved_options *given, start_mode mode, GError **error);

/* Fails with ERROR_NODES_BUSY if jobs are running and it may not cancel them; the daemons are then
 * as they were. The deadline is by the monotonic clock, or TIME_NEVER. */
bool cluster_stop(const char *dir, bool cancel, int64_t deadline_us, GError **error);

/* Has the controller of `dir` answer, also in a stopped cluster: there it runs just for that. */
Message *cluster_ask(const char *dir, Message *request, Message__BodyCase expected, arena *pool,
		     GError **error);

/* joined_host.c */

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

/* nest_folder.c */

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
