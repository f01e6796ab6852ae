/* The spawn tree: a step, and those that its ranks and theirs spawn (MPI_Comm_spawn).
 *
 * The first step's srun is the head. It has the hub (mpi/hub.h), and for each spawn it starts
 * another srun, which shares its output and is connected to it by a socket.
 * If any step of the tree fails, all end. Otherwise the head waits for the
 * last. */
#pragma once

#include "cmd/common/job_options.h"
#include "core/states.h"
#include "node/launch/plan.h"

/* This srun's own step. */
typedef struct {
	const plan *plan;
	const char *cluster_dir;
	int output, errors;
	void (*send)(void *context, uint32_t node, const Message *message);
	/* The cause has been reported. `exit_status` may be -1. */
	void (*end)(void *context, end_cause cause, int signal, int exit_status);
	/* spawn_tree_is_over may have become true. */
	void (*progress)(void *context);
	void *context;
} spawn_tree_step;

typedef struct spawn_tree spawn_tree;

spawn_tree *spawn_tree_new(spawn_tree_step own);
/* The spawned steps that still run lose their spawn socket, which ends them. */
void spawn_tree_free(spawn_tree *self);

/* A message for WIREUP_HUB. */
void spawn_tree_receive(spawn_tree *self, const Routed *routed);
/* The first step was told to end, with that signal. SIGKILL may follow another. */
void spawn_tree_end(spawn_tree *self, end_cause cause, int signal);
/* Its last task has exited. May be called again. */
void spawn_tree_tasks_ended(spawn_tree *self, bool failed);
bool spawn_tree_is_over(const spawn_tree *self);
/* The worst among the spawned steps that have ended. */
int spawn_tree_exit_status(const spawn_tree *self);

/* The srun of a spawned step. The head of its spawn tree gives it an order instead
 * of a command line, and it carries its nodes' messages to and from the head's hub. */

/* Reads the order, finds free CPUs, and words it all as srun's own request. NULL after a failure,
 * which the head or the user has been told of. */
request *spawned_read_request(void);

typedef struct spawned spawned;

/* Tells the head that the step has started. The spawn socket then stays open until the process
 * exits. */
spawned *spawned_open(spawn_tree_step own);
void spawned_free(spawned *self);
/* A message for WIREUP_HUB. */
void spawned_receive(spawned *self, const Routed *routed);

/* MPI_UNIVERSE_SIZE: the step's tasks, and as many as its first could spawn if no other step ran.
 */
uint32_t spawn_placement_universe_size(const StepGranted *granted);

/* A spawned step's srun gets this one argument, and this descriptor. */
#define SPAWN_SOCKET_ARGUMENT "--spawned-step"
#define SPAWN_SOCKET_FD 3
