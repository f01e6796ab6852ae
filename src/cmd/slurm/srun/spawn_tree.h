/* A step, and those that its ranks and theirs spawn (MPI_Comm_spawn).
 *
 * The first step's srun is the head. It has the hub (mpi/hub/hub.h), and for each spawn it
 * starts another srun (spawned.h), which shares its output and is tied to it by a socket
 * (tether.h). If any step of the family fails, all end. Otherwise the head waits for the last. */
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
	/* family_is_over may have become true. */
	void (*progress)(void *context);
	void *context;
} family_step;

typedef struct family family;

family *family_new(family_step own);
/* The spawned steps that still run lose their tether, which ends them. */
void family_free(family *self);

/* A message for WIREUP_HUB. */
void family_receive(family *self, const Routed *routed);
/* The first step was told to end, with that signal. SIGKILL may follow another. */
void family_end(family *self, end_cause cause, int signal);
/* Its last task has exited. May be called again. */
void family_tasks_ended(family *self, bool failed);
bool family_is_over(const family *self);
/* The worst among the spawned steps that have ended. */
int family_exit_status(const family *self);
