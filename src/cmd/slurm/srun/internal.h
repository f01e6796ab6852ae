/* What srun's files offer each other, by the file that has it. */
#pragma once

#include "cmd/common/allocation.h"
#include "cmd/common/job_options.h"
#include "core/states.h"
#include "mpi/p4/rendezvous.h"
#include "node/launch/plan.h"

/* launch.c: what srun sends down the step tree, and the files that it opens itself. */

typedef struct {
	plan *plan;
	/* srun's own ends of the tasks' streams. Input is -1 if no task reads from srun. */
	int streams[3];
} launch;

/* Everything is in the request's pool. `self` is zeroed at first. When it is prepared again, for
 * the job's next attempt, it keeps its streams. */
bool launch_prepare(launch *self, request *asked, const StepGranted *granted, GError **error);

/* srun's side of --mpi=mpich1_p4. The library forks a node's ranks from one task, so the step is
 * allocated as asked and then launched with one task a node. */

/* Opens the rendezvous, tells the tasks of it and of the ranks that they stand for, and cuts
 * srun's copy of the step down to one task a node. Call it before launch_prepare. */
p4_rendezvous *p4_prepare(uv_loop_t *loop, request_component *component, StepPart *granted,
			  GError **error);

/* run.c: srun at the root of the step tree, from the launch to the last task's exit. */

/* Returns srun's exit status. If srun's own job has gone back to the queue instead, with nothing
 * started and no input read, *put_back is its record; else NULL. `prepared` is for launch_prepare.
 */
int run_tasks(job_link *to, request *asked, const StepGranted *granted, launch *prepared,
	      const JobRecord **put_back);

/* spawn.c: the spawn tree: a step, and those that its ranks and theirs spawn (MPI_Comm_spawn).
 *
 * The first step's srun is the head. It has the hub (mpi/hub.h), and for each spawn it starts
 * another srun, which shares its output and is connected to it by a socket.
 * If any step of the tree fails, all end. Otherwise the head waits for the
 * last. */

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
