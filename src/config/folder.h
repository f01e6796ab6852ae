/* What is where in a cluster's folder.
 *
 *   slipway.conf           the settings that the daemons read
 *   slipway.conf.nodes     the store's dynamic nodes, as the controller copies them out for the
 *                          agents and commands of its host
 *   slipway.options        the options of `slipway up` that they follow from
 *   slipway.lock           held by a command while it starts or stops daemons
 *   state.db               the store
 *   state.db.mark          says that there has been one
 *   controller.lock        held by the running controller
 *   log/controller.log
 *   log/node-NAME.log
 *   nodes/NAME/agent.lock  held by the node's running agent
 *   nodes/NAME/steps/      a record for each step, until the controller has committed its end
 *   run                    a link to the run folder
 *   name                   of a shared cluster, for its users to read
 *   address                where the controller listens for other hosts
 *
 * A host that has joined has a folder too, with no options or store, but with:
 *
 *   token                  its invitation
 *   host.conf              on a shared cluster, the keys that are its own (sharing.h)
 *
 * The cluster's folder may be on a network file system and have a long path, so sockets live in
 * the run folder: short, local and private. `slipway up` makes it and `slipway down` removes it.
 */
#pragma once

#include "base/error.h"

#define FOLDER_VARIABLE "SLIPWAY_DIR"
#define FOLDER_NODES_SUFFIX ".nodes"
/* Of a shared cluster's folders, which users may pass through to its sockets. */
#define FOLDER_SHARED_MODE 0711

/* The caller frees these paths. */
#define folder_config(dir) g_build_filename(dir, "slipway.conf", NULL)
#define folder_options(dir) g_build_filename(dir, "slipway.options", NULL)
#define folder_command_lock(dir) g_build_filename(dir, "slipway.lock", NULL)
#define folder_store(dir) g_build_filename(dir, "state.db", NULL)
#define folder_address(dir) g_build_filename(dir, "address", NULL)
#define folder_dynamic_nodes(dir) g_build_filename(dir, "slipway.conf" FOLDER_NODES_SUFFIX, NULL)
#define folder_store_mark(dir) g_build_filename(dir, "state.db.mark", NULL)
#define folder_token(dir) g_build_filename(dir, "token", NULL)
#define folder_node(dir, node) g_build_filename(dir, "nodes", node, NULL)
#define folder_steps(dir, node) g_build_filename(dir, "nodes", node, "steps", NULL)
#define folder_run_link(dir) g_build_filename(dir, "run", NULL)

/* Whether the cluster's controller has another folder, on this host or another. */
bool folder_is_joined(const char *dir);
/* Whether a step runs there, or has an end that the controller has yet to commit. */
bool folder_has_steps(const char *dir, const char *node);
/* A NULL node stands for the controller. */
char *folder_lock(const char *dir, const char *node);
char *folder_log(const char *dir, const char *node);

/* The run folder's own path. Fails with ERROR_UNREACHABLE if there is none, or if it is not the
 * property of the cluster's owner, as when somebody took its name after a reboot. */
char *folder_run(const char *dir, GError **error);
/* Makes the run folder that the link names, unless it is there. Fails if somebody has its name. */
bool folder_restore_run(const char *dir, GError **error);
/* The path of the controller's socket. On a joined host the agent answers there. */
char *folder_controller_socket(const char *dir, GError **error);

/* Replaces a private file in one step, and only if it differs: that costs a sync. */
bool folder_write(const char *path, const char *text, GError **error);

/* nest.lock in a cluster's folder, which `slipway nest` holds from before its controller starts
 * until that has gone. */

/* Returns its descriptor, or -1, with ERROR_FULL if it is held. */
int nest_lock_take(const char *dir, GError **error);
/* By any process, the caller too. */
bool nest_lock_is_held(const char *dir);
