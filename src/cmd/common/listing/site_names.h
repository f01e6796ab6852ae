/* A nested cluster takes names that it lacks for the site's. */
#pragma once

#include "wire/message.h"

/* Whether the cluster that the environment names is nested. It reads the config. */
bool site_names_apply_here(void);
/* If `cluster` is nested and lacks the partition, adds it as a copy of the default one. */
void site_names_add_partition(ClusterInfo *cluster, const char *name, arena *pool);
