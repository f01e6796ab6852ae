/* Which cluster a command talks to. */
#pragma once

#include "base/error.h"

/* The absolute path in $SLIPWAY_DIR, else of the system's cluster, else of the user's *own. Where a
 * user has no home and somebody else has taken its stand-in, it says so and exits. */
char *locate_cluster(bool *own);

/* Makes sure that the user's own cluster is up, and returns quickly if it is. */
bool locate_start_own(const char *dir, GError **error);

/* The clusters that -M can name: the one that a command would use anyway, and a folder of links
 * from names to cluster folders. That is $SLIPWAY_CLUSTERS, or "named-clusters" beside the user's
 * own cluster. */

typedef struct {
	char *name, *dir;
} named_cluster;

/* A cluster whose ClusterName is not the default is entered when it starts, unless one of that name
 * is running. Returns whether it was; either way it runs. */
bool directory_enter(const char *dir);

/* "a,b", or "all" for those that have not been stopped. An array of named_cluster, not empty. */
GArray *directory_find(const char *list, GError **error);

/* The name of the cluster that a command without -M would use; NULL if there is none. */
char *directory_home_name(void);
