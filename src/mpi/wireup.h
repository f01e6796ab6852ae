/* MPI wire-up for one step on one node: what the shepherd sees of it.
 *
 * The shepherd starts the tasks and carries bytes between nodes. This module gives each task its
 * variables and its socket, serves the protocols, runs the collectives, and says when the step
 * must end because its ranks can no longer form or keep a world. */
#pragma once

#include <uv.h>

#include "base/environment.h"
#include "base/error.h"

/* Bits. They travel on the wire. */
typedef enum {
	WIREUP_PMIX = 1,
	WIREUP_PMI = 2,     /* PMI-1 and PMI-2, on PMI_FD */
	WIREUP_P4 = 4,      /* MPICH1's ch_p4, which srun serves (p4/rendezvous.h) */
	WIREUP_AWAITED = 8, /* no protocol: those who spawned the step wait for each of its ranks */
} wireup_protocol;

#define WIREUP_DEFAULT (WIREUP_PMIX | WIREUP_PMI)

/* In place of a node, as sender or receiver: the hub (hub.h), which is reached through srun. */
#define WIREUP_HUB UINT32_MAX

/* A step's PMIx namespace. */
char *wireup_nspace(uint32_t job, uint32_t step, const char *secret);

/* All of it outlives the wireup. */
typedef struct {
	uint32_t job, step;
	uint32_t protocols;
	const char *secret; /* random hexadecimal, the same on all nodes of the step */

	uint32_t node; /* this one's place in the tree (base/tree.h) */
	uint32_t node_count;
	uint32_t tree_width;
	const char *const *node_names; /* a heterogeneous step may have one twice */

	uint32_t task_count;
	const uint32_t *task_nodes; /* for each rank; every node has at least one */
	const uint32_t *task_apps;  /* for each rank, its MPI_APPNUM */
	uint32_t universe_size;     /* with the tasks that could be spawned; 0 if unknown */

	const char *scratch_dir;   /* private to this step and node; not made yet; removed for us */
	const char *topology_path; /* the host's, as hwloc XML; may be NULL */
	bool shares_host;          /* other nodes of the cluster run on this host */
	bool spans_hosts;          /* some node of the step is on another host */
	bool oversubscribed;       /* tasks may outnumber the host's real CPUs */
	bool tasks_are_root;       /* in a user namespace, so they give 0 for their ids */
	const environment *user_environment;
} wireup_step;

/* Neither function may call back into the wireup before it returns. */
typedef struct {
	/* To another node of the step. Messages between two nodes keep their order; one to a node
	 * that has finished or is lost is dropped. Neighbours in the tree are one hop away. */
	void (*send)(void *context, uint32_t node, const void *data, size_t size);
	/* Ends the step on every node, shows `why`, and makes srun return `exit_status`. It is
	 * called at most once, and may do nothing if the step is being ended already. */
	void (*abort)(void *context, int exit_status, const char *why);
} wireup_host;

typedef struct wireup wireup;

wireup *wireup_new(uv_loop_t *loop, const wireup_step *step, const wireup_host *host, void *context,
		   GError **error);
/* Called when this node's tasks and its whole subtree have finished. Leaves no helper process,
 * socket or shared memory behind. */
void wireup_free(wireup *self);

/* Adds a local task's variables to `env`. *fd is -1, or a socket that the caller owns and must
 * give to the task as descriptor WIREUP_TASK_FD. */
#define WIREUP_TASK_FD 3
bool wireup_prepare_task(wireup *self, uint32_t rank, environment *env, int *fd, GError **error);

/* Not called for a task that ends after the whole step was told to.
 *
 * A node's PMIx server is a child of the shepherd that blocks every signal it can. It is stopped
 * here, with the last local task; the shepherd may then kill every process below it. What the
 * node's ranks committed goes with it, unless a fence has collected it: from then on a direct modex
 * for one of them gets "not found". */
void wireup_task_exited(wireup *self, uint32_t rank, int wait_status);

/* Stops the PMIx server when the local tasks have all ended in a step that was told to. It would
 * not heed SIGTERM. May be called again. */
void wireup_stop_helpers(wireup *self);

/* The last call before the shepherd tells its parent that it is done. */
void wireup_finish(wireup *self);

/* The shepherd reaps all of its children, and passes on those that are not tasks. */
void wireup_child_exited(wireup *self, pid_t pid, int wait_status);

/* Under --no-kill. The step ends if a rank here is in an MPI program, now or later. Each node is
 * told and decides alone, because what went to the lost one for the others went with it. */
void wireup_node_lost(wireup *self, uint32_t node);

void wireup_receive(wireup *self, uint32_t from_node, const void *data, size_t size);
