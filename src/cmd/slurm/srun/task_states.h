/* What srun knows of each task: running, exited, or lost with its node. */
#pragma once

#include "node/launch/plan.h"

typedef struct task_states task_states;

task_states *task_states_new(const plan *step, arena *pool);

/* Notes the exits, and names the tasks that failed unless `quiet`. False if all were known
 * already. */
bool task_states_note_exits(task_states *self, const TasksExited *exited, bool quiet);
/* The tasks of a node, and with `subtree` of those below it, will not be heard of again. */
void task_states_note_loss(task_states *self, uint32_t node, bool subtree);

uint32_t task_states_running(const task_states *self);
/* The highest, as a shell would report it. */
int task_states_exit_status(const task_states *self);
/* For Ctrl-C: "StepId=7.0 tasks 0-3: running". */
void task_states_report(const task_states *self, const char *step_name);
