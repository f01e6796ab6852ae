/* The child of `slipway with` that owns the cluster and the command.
 *
 * It is a subreaper, so everything that they start stays below it. It has a process group of its
 * own, so it survives whatever kills its parent's group, and then cleans up. */
#pragma once

#include <signal.h>

#include "cli/cluster/recipe.h"

#define EXIT_NO_CLUSTER 125 /* as env and timeout report a failure of their own */

typedef struct {
	const char *dir;
	bool temporary; /* the keeper makes `dir`, and removes it */
	const recipe *given;
	char **command;
	pid_t group;   /* the command's: that of `with` */
	sigset_t mask; /* the command's blocked signals */
} keeper_plan;

/* What `with` writes to the lifeline for each signal that it gets. */
typedef struct {
	int number;
	bool from_terminal; /* so the command, if it is running, has had it too */
} keeper_signal;

/* Returns the status to exit with. `lifeline` is a pipe, whose end means that `with` has died.
 * SIGCHLD, and every signal that `with` passes on, must be blocked. */
int keeper_run(const keeper_plan *plan, int lifeline);

/* Ends the descendants of the caller, a subreaper, and removes the cluster's temporary files. */
void keeper_clean_up(const keeper_plan *plan);
