/* Follows the nested cluster's jobs from its start, and shows their progress on standard error once
 * the command has ended: until then the terminal is the command's. */
#pragma once

#include <poll.h>

#include "cmd/slipway/cluster/keeper.h"

typedef struct nest_progress nest_progress;

/* What has become of the jobs. The first that applies counts. */
typedef enum {
	JOBS_UNKNOWN, /* the controller does not say */
	JOBS_LEFT,    /* some could still run, given time or nodes */
	JOBS_FAILED,
	JOBS_STUCK, /* those that are left are held, or have a dependency that will never be met */
	JOBS_DONE,
} jobs_outcome;

nest_progress *nest_progress_new(const keeper_plan *plan);
/* Names the jobs that have failed, and frees it. A job that was cancelled has not failed, unless
 * that was after `ending_us`, when the nest itself began to end them. */
jobs_outcome nest_progress_end(nest_progress *self, int64_t ending_us);

/* Each wait lies between these two, as with client_prepare and client_serve. */
int nest_progress_prepare(nest_progress *self, struct pollfd *event);
void nest_progress_serve(nest_progress *self);

/* The command has ended. */
void nest_progress_show(nest_progress *self);
/* The wait is over. If it has shown anything, it leaves the last counts. */
void nest_progress_hide(nest_progress *self);
