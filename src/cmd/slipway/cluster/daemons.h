/* A cluster's daemons, as processes. A daemon runs if it holds its lock: there is no pid file to
 * go stale. Whoever starts or stops daemons holds the folder's lock. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <sys/types.h>

#include "config/config.h"
#include "wire/message.h"

/* How long daemons usually get to be ready, and to stop before they are killed. */
#define DAEMONS_START_US (60 * SECOND_US)
#define DAEMONS_STOP_US (10 * SECOND_US)

typedef struct {
	char *node;        /* NULL for the controller */
	pid_t started_pid; /* if this process started it */
	off_t log_start;   /* where that one's lines begin */
} daemon_entry;

typedef struct {
	char *dir;
	daemon_entry *entries; /* the controller, then an agent for each node of this host */
	size_t count;
	bool without_agents; /* daemons_ask leaves the missing ones missing */
	bool paused;         /* a controller that is started starts no job */
	bool logs_here;      /* those that are started log to standard error */
	arena *pool;         /* if there is one, daemons_ask keeps the answer in it */
	Message *answer;
} daemons;

daemons *daemons_new(const char *dir, const config *settings);
/* One agent and no controller, as on a joined host. */
daemons *daemons_of_agent(const char *dir, const char *node);
/* Those that the folder has. */
daemons *daemons_load(const char *dir, GError **error);
void daemons_free(daemons *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(daemons, daemons_free)

/* "the controller", or "the agent of NODE". */
char *daemons_describe(const daemon_entry *entry);
/* 0 if it is not running, or has been killed and is on its way out; -1 if it has no pid here. */
pid_t daemons_pid(const daemons *self, size_t index);
size_t daemons_count_running(const daemons *self);
/* Whether the controller that is running was started as `paused`. */
bool daemons_controller_is_paused(const daemons *self);

/* Starts the missing daemons, and any that go missing meanwhile, and has the controller answer
 * `request`. Returns the link, still open, or -1. Fails as soon as a daemon that it
 * started has exited. Deadlines are by the monotonic clock. */
int daemons_ask(daemons *self, const Message *request, int64_t deadline_us, GError **error);

typedef enum {
	STOP_ALL,
	STOP_STARTED, /* by this process */
	STOP_CONTROLLER,
} stop_choice;

/* Signals daemons and waits until they are gone, killing any that outlast the deadline. With
 * `helpers`, the same goes for their children, which would otherwise stay while jobs need them. */
bool daemons_stop(daemons *self, stop_choice choice, bool helpers, int64_t deadline_us,
		  GError **error);

/* The meters that run on this host and have a source, for `slipway status`. */

/* Adds "meters", a list of {node, pid, sources}, if there is any. One that all of the host's nodes
 * share has no node. */
void meters_add_json(json_t *status, const char *dir);
void meters_print(const char *dir);

/* Daemons that are outdated: they run another program than the slipwayd beside this command,
 * because that has been replaced or they came from another install. */

bool upgrade_is_due(const daemons *set);
/* If it is, stops the daemons, so that the caller starts new ones. Jobs go on under their
 * shepherds, and a spawner leaves with the last of those. Daemons that a service runs are left to
 * it, which is an error. The caller holds the folder's lock. */
bool upgrade_stop_outdated(daemons *set, GError **error);
