/* Making and checking the folders that a cluster lives in. config/folder.h says what is in them. */
#pragma once

#include "base/error.h"
#include "config/config.h"

/* Whether `dir` holds a cluster, running or not. True too where the caller may not look. */
bool state_folder_exists(const char *dir);
/* Fails if `dir` exists and is not a folder of the caller's. */
bool state_folder_check_owner(const char *dir, GError **error);
/* Makes `dir` the caller's private folder, unless that would take over one with other uses. */
bool state_folder_claim(const char *dir, GError **error);

/* Takes the lock that lets one command at a time start or stop daemons. Returns its descriptor,
 * or -1. The deadline is by the monotonic clock, or TIME_NEVER. */
int state_folder_lock(const char *dir, int64_t deadline_us, GError **error);

bool state_folder_has_run(const char *dir);
bool state_folder_make_run(const char *dir, GError **error);
void state_folder_remove_run(const char *dir);

/* Opening a shared cluster's folders to its users. They may pass through to the sockets, and can
 * list nothing; every file but the one with the cluster's name stays its owner's. */

/* Where commands look before they turn to the user's own cluster. */
#define SYSTEM_FOLDER "/var/lib/slipway"

bool shared_folders_has_system_cluster(void);
/* Where root joins a shared cluster: there too, unless that folder is a controller's. */
const char *shared_folders_system_node(void);

/* Gives the folders the modes that the config calls for. Refuses to share one that a user could
 * swap for another. */
bool shared_folders_apply(const char *dir, const config *settings, GError **error);
/* The same for a joined host, which then keeps the config that its controller has offered. */
bool shared_folders_keep_offered(const char *dir, const char *offered, GError **error);

/* The name of a shared cluster whose config the caller cannot read, or NULL. */
char *shared_folders_read_name(const char *dir);

/* Whether this is root, and `dir` the folder of another user's shared controller. */
bool shared_folders_needs_owner(const char *dir);
/* If so, the process becomes that user for good: the folder's files, and the paths and processes
 * that they name, are the owner's word, which root does not act on. */
bool shared_folders_become_owner(const char *dir, GError **error);
