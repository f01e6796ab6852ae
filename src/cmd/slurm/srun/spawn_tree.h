/* The spawn tree: a step, and those that its ranks and theirs spawn (MPI_Comm_spawn).
 *
 * The first step's srun is the head. It has the hub (mpi/hub/hub.h), and for each spawn it starts
 * another srun (spawned.h), which shares its output and is connected to it by a socket
 * (spawn_socket.h). If any step of the tree fails, all end. Otherwise the head waits for the
 * last. */
#pragma once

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
