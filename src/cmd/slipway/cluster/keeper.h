/* The child of `slipway with` or `nest` that owns the cluster and the command.
 *
 * It is a subreaper, so everything that they start stays below it. It has a process group of its
 * own, so it survives whatever kills its parent's group, and then cleans up. */
#pragma once

#include <signal.h>

#include "cmd/slipway/nest/nest.h"
#include "config/saved_options.h"

#define EXIT_NO_CLUSTER 125 /* as env and timeout report a failure of their own */
#define EXIT_BY_SIGNAL 128

typedef struct {
	const char *dir;
	bool temporary; /* the keeper makes `dir`, and removes it */
	saved_options *given;
	char **command;
	pid_t group;   /* the command's: that of `with` */
	sigset_t mask; /* the command's blocked signals */
	const nest_options *nest;
} keeper_plan;

/* What `with` writes to the signal pipe for each signal that it gets. */
typedef struct {
	int number;
	bool from_terminal; /* so the command, if it is running, has had it too */
} keeper_signal;

char *keeper_temporary_name(const char *command);

/* Forks the keeper, which runs `keep`, and returns the status that this returns.
 * `signal_pipe` is a pipe. SIGCHLD, and every signal that is passed on, are blocked. */
int keeper_fork(keeper_plan *plan, int (*keep)(const keeper_plan *plan, int signal_pipe));

/* The keeper of `slipway with`, and the parts that another needs too. */
int keeper_run(const keeper_plan *plan, int signal_pipe);
/* The death of the keeper's parent reads as SIGKILL. */
keeper_signal keeper_read_signal(int signal_pipe);
/* A descriptor that is readable when a child has ended. */
int keeper_watch_children(void);
/* -1 if it cannot fork, which it has reported. */
pid_t keeper_start_command(const keeper_plan *plan);

/* Ends the descendants of the caller, a subreaper, and removes the cluster's temporary files. */
void keeper_clean_up(const keeper_plan *plan);
