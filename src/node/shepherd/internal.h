/* The shepherd of one step on one node: what its files share. It has one thread, needs neither its
 * agent nor the controller, and frees nothing that lasts until it exits. */
#pragma once

#include <sys/resource.h>

#include "base/loop.h"
#include "core/job/usage.h"
#include "core/states.h"
#include "mpi/wireup.h"
#include "node/contain/method.h"
#include "node/launch/branches.h"
#include "node/launch/spawn.h"
#include "node/launch/tunnels.h"
#include "node/shepherd/binding.h"
#include "node/shepherd/container.h"
#include "wire/link.h"
#include "wire/listener.h"

typedef struct shepherd shepherd;
typedef struct pump pump;
typedef struct input_writer input_writer;

typedef struct {
	uint32_t rank, local_id;
	environment *env;
	int streams[3]; /* its ends, until nothing more is started with them */
	int wireup_fd;
	bool on_terminal;
	pid_t pid, epilog_pid; /* 0 unless running */
	bool awaits_container; /* pid is still that of the runtime */
	sigset_t held_signals; /* until then */
	int wait_status;
	pump *pumps[3]; /* for 1 and 2 */
	input_writer *input_writer;
	uint64_t used[USED_COUNT]; /* with all that it has started; peaks, for memory */
} task;

/* One of the two output streams on its way up the tree. */
typedef struct {
	GQueue waiting; /* for credit */
	size_t in_flight;
} upstream;

struct shepherd {
	uv_loop_t *loop;
	arena *pool;
	const Spawn *spawn;
	listener *control;
	GQueue agents; /* the connections to it */
	int spool;
	GQueue dials; /* dials that have not said yet what they are */

	/* Set by the launch. */
	const plan *plan;
	const plan_node *here;
	const JobRecord *job;
	const StepRecord *step;
	const TaskSpec *spec;
	environment *env; /* what all of its tasks get */
	wireup *wireup;
	tunnels *x11; /* NULL without --x11 */
	binding *binding;
	container *container; /* NULL without --container */

	wire_link *parent; /* NULL for a batch step, and once it is lost */
	bool orphaned;     /* under --no-kill, until a new parent dials */
	loop_timer *orphan_timer;
	branches *children;
	upstream upstreams[3];
	size_t input_received, input_credited;
	bool input_ended;

	GQueue sattach_clients;
	GQueue recent_output; /* frames, for the next sattach */
	size_t recent_cost;

	task *tasks;
	uint32_t task_count, unfinished;
	GHashTable *files;   /* the open output files, by path */
	int terminal, notes; /* the pseudo-terminal's master; a batch job's error file */

	const contain_method *method;
	step_processes processes;
	bool frozen;      /* its job is suspended */
	bool over_memory; /* says the agent */
	loop_timer *sample_timer;
	proc_io reaped_io;

	loop_timer *kill_timer;
	StepResult result;
	bool status_fixed;       /* by the reason for the end, whatever the tasks return */
	bool held_open;          /* by srun, while steps that this one has spawned run */
	bool may_skip_kill_wait; /* it is ending, but wire-up may yet find that nobody should wait
				  */
	bool ending, lingering, recorded, finished;
};

/* shepherd.c: waits on `spawner` for the descriptors of node/launch/spawn.h, and runs their step.
 */
int shepherd_run(int spawner);
void shepherd_launch(shepherd *self, const Launch *launch);
/* Ends the tasks here and, through the tree, everywhere. `source` is the link that the order came
 * by: the parent, a branch, or NULL. */
void shepherd_terminate(shepherd *self, const Terminate *order, const void *source);
void shepherd_end(shepherd *self, end_cause cause, int signal, const char *explanation);
/* Records the result and exits, as far as each is due. */
void shepherd_review(shepherd *self);
/* To the agent, this is the shepherd's end. */
void control_hang_up(shepherd *self);

/* sattach.c: the links to sattach, on the first node. */
void sattach_add(shepherd *self, wire_link *link, const Attach *request);
/* The step has been launched. */
void sattach_on_launch(shepherd *self);
/* A message is on its way to srun. */
void sattach_forward(shepherd *self, const Message *message, GBytes *frame);
void sattach_credit_input(shepherd *self);
/* Runs the loop until they have taken the last output, for a short time at most. */
void sattach_finish(shepherd *self);

/* mpi.c */
bool mpi_offer(shepherd *self, GError **error);

/* tree.c: the links to the parent and the children. */
void tree_open_parent(shepherd *self, int socket);
/* Runs the loop until the parent's host has all that was sent. */
void tree_close_parent(shepherd *self);
void tree_open_children(shepherd *self);
void tree_greet_parent(shepherd *self);
void tree_send_up(shepherd *self, const Message *message);
void tree_route(shepherd *self, const Routed *routed);
/* A dial to a step that runs already. Its first message says what it is. */
void dials_take(shepherd *self, int socket);

/* tasks.c */
bool tasks_start_first(shepherd *self, GError **error);
bool tasks_start_rest(shepherd *self, GError **error);
void tasks_reap(shepherd *self);
/* Tells a new parent of the tasks that have exited. */
void tasks_report_again(shepherd *self);
void tasks_signal(shepherd *self, int signal, bool task_only);
void tasks_freeze(shepherd *self, bool frozen);

/* usage.c */
void usage_start(shepherd *self);
/* After each child that is reaped. `own` is NULL unless that was a task. */
void usage_note_reaped(shepherd *self, task *own, const struct rusage *used);
Usage *usage_so_far(shepherd *self, arena *pool);

/*  `figures` are the agent's: "BYTES > LIMIT". */
void memory_exceeded(shepherd *self, const char *figures);
/* What to report for a task that has just exited. */
int memory_task_status(shepherd *self, int wait_status);
/* When no process is left: tells the user, and puts it in the result. */
void memory_conclude(shepherd *self);

/* sbcast.c: a task of sbcast's, in the forked child. Returns its exit status. */
int sbcast_receive(const Broadcast *file);

/* x11.c: under --x11, the display of this node's tasks. It sets their variables. */
bool x11_open(shepherd *self, GError **error);

/* variables.c */
environment *variables_for_node(const shepherd *self);
environment *variables_for_task(const shepherd *self, const task *own);

/* streams.c: opens what a task's three streams are connected to. */
bool streams_open(shepherd *self, task *own, GError **error);
void streams_resize(shepherd *self, const Terminal *size);

/* Reads what is there now, whatever the credit. With `last`, that is the end. */
void output_drain(pump *source, bool last);
/* Up the tree, as credit allows. `origin` is NULL for output of this node. */
void output_send(shepherd *self, const Output *output, branch *origin);
void output_credit(shepherd *self, const Credit *credit);
/* The parent is new or gone, and so is what was in flight. */
void output_restart(shepherd *self);
bool output_is_sent(const shepherd *self);
/* A line from the shepherd itself on the step's standard error. */
void output_note(shepherd *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

void input_writer_close(input_writer *sink);
void input_receive(shepherd *self, const Input *input);
/* The same for input that is not from the parent, and earns it no credit. */
void input_distribute(shepherd *self, const Input *input);
/* Gives the parent credit for what every task and child has taken. */
void input_review(shepherd *self);
