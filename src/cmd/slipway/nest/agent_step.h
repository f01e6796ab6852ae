/* The one step of the site's in which a nested cluster's agents run, as its srun sees it.
 *
 * The task on each node is the bootstrap (node_bootstrap.c). They talk by lines on the standard
 * streams:
 *
 *   from each:  BOOTSTRAP_TAG offers NODE CPUS MB GPUS MACHINE  0 MB if the site has not said
 *   to all:     NODE=CPU_IDS                                    for each node, if the site has said
 *               NODE TOKEN                                      for each node
 *   from each:  BOOTSTRAP_TAG joined NODE
 *
 * The end of their input tells them to leave, so they do also when `nest` or its srun is killed. */
#pragma once

#include <poll.h>

#include "cmd/slipway/nest/site.h"

#define BOOTSTRAP_TAG "slipway-bootstrap"
#define AGENT_STEP_FDS 3

typedef struct {
	const char *prefix; /* of the install on the nodes, or NULL */
	GPtrArray *srun;    /* more arguments */
	bool debug;
} agent_step_options;

typedef enum {
	BOOTSTRAP_ABSENT,
	BOOTSTRAP_OFFERED,
	BOOTSTRAP_JOINED,
} bootstrap_stage;

typedef struct {
	const char *name;
	const site_grant *grant;
	bootstrap_stage stage;
	uint32_t cpus, memory_mb, gpus;
	bool is_here; /* on this host */
} nest_node;

typedef struct {
	pid_t srun; /* 0 once the owner has reaped it */
	nest_node *nodes;
	guint count;
	guint reports; /* so far: `count` when all have offered, and twice that when all have joined
			*/

	GHashTable *by_name;
	int fds[AGENT_STEP_FDS]; /* srun's standard streams */
	GString *unsent, *line;
	GString *output; /* the end of what srun has said besides */
	bool debug;
} agent_step;

agent_step *agent_step_start(const site *where, const agent_step_options *options, GError **error);
void agent_step_free(agent_step *self);

/* For the owner's poll: fill in what to wait for, and act on the outcome. */
void agent_step_prepare(const agent_step *self, struct pollfd events[AGENT_STEP_FDS]);
void agent_step_serve(agent_step *self);

void agent_step_send(agent_step *self, const char *node, const char *token);
void agent_step_end(agent_step *self);

/* A host list of those that have not come as far. */
char *agent_step_late_nodes(const agent_step *self, bootstrap_stage stage);
/* After a failure: shows what srun and the nodes' tasks have said. */
void agent_step_show_output(agent_step *self);

/* The task that `slipway nest` starts on each node.  */

/* Returns the status to exit with. */
int node_bootstrap_run(bool debug);
