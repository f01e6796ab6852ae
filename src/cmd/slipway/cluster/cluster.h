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
