/* Where a meter keeps its files.
 *
 * In a cluster, nodes that have one host and the same paths to their counters have one meter:
 *   RUN/meter[-NODE]        its socket, and with ".lock" its lock, which has a line with NODE and
 *                           a line with its sources
 *   DIR/meters/HOST[+NODE]/ its checkpoint and its batches
 *
 * Beside stock Slurm, any number of hosts may share a spool:
 *   SPOOL/pages/            the batches of all, for the collector
 *   SPOOL/meters/HOST/      the checkpoint, the lock, and in marks/ the hooks' job events */
#pragma once

#include "config/energy.h"

/* An agent starts a meter only once it has flock on the lock, and hands that on with the socket. */
#define METER_LISTENER_FD 3
#define METER_LOCK_FD 4
#define METER_LOCK_SUFFIX ".lock"
#define EVENT_SUFFIX ".mark"

/* `node`, if the settings give each node counters of its own; otherwise NULL. */
const char *meter_paths_own_node(const energy_config *settings, const char *node);
/* `own_node` is as from that. */
char *meter_paths_socket(const char *run, const char *own_node);
char *meter_paths_home(const char *dir, const char *own_node);
char *meter_paths_batches(const char *spool);
char *meter_paths_events(const char *spool);
