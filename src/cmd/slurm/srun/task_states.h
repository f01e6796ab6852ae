/* What srun knows of each task: running, exited, or lost with its node. */
#pragma once

#include "node/launch/plan.h"

typedef struct roster roster;

roster *roster_new(const plan *step, arena *pool);

/* Notes the exits, and names the tasks that failed unless `quiet`. False if none of them is news.
 */
bool roster_note_exits(roster *self, const TasksExited *exited, bool quiet);
/* The tasks of a node, and with `subtree` of those below it, will not be heard of again. */
void roster_note_loss(roster *self, uint32_t node, bool subtree);

uint32_t roster_running(const roster *self);
/* The highest, as a shell would report it. */
int roster_exit_status(const roster *self);
/* For Ctrl-C: "StepId=7.0 tasks 0-3: running". */
void roster_report(const roster *self, const char *step_name);
