/* A shared cluster serves many users, so its agents run as root. On a joined host, what root runs
 * or loads is therefore not the controller's to choose: those keys come from the host's own file.
 */
#pragma once

#include "base/error.h"

#define SHARING_LINE "SharedCluster=YES"
/* What errors call the text that a host gets when it joins. */
#define SHARING_OFFER_ORIGIN "the controller's config"

typedef struct {
	bool shared;    /* SharedCluster */
	bool root_jobs; /* AllowRootJobs */
} sharing_config;

/* The path of a joined host's own settings. A host that has that file stays shared, whatever a
 * controller says. */
char *sharing_host_file(const char *dir);
/* The config that a joined host keeps, given the controller's. */
char *sharing_config_of_host(const char *dir, const char *offered, GError **error);
