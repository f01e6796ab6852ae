/* Changes to a stored record with long lists: a pending job's tasks and conditions, or an array's
 * tasks and failed tasks. Storing the lists again at each event would take time and bytes in
 * proportion to them. So the driver stores a patch for each change to a list, and for any other
 * change the record less its lists. The store puts these together when the record is read.
 *
 * A record is allowed one patch for every few items of its lists, and none if they are short. After
 * that it is stored whole again, which bounds the cost of reading it and adds a constant to the
 * mean cost of an event. Whatever changes a list without a patch sets `patches_left` to 0. */
#pragma once

#include "core/job/dependency.h"

#define SHORT_LIST 64

/* These numbers are stored. */
typedef enum {
	PATCH_RECORD,        /* the driver's: all but the lists */
	PATCH_TASKS_REMOVED, /* from a job's, or from an array's failed ones */
	PATCH_TASKS_ADDED,
	PATCH_CONDITION_MET,
	PATCH_CONDITION_FAILED,
	PATCH_CONDITION_DUE,
} patch_kind;

typedef struct {
	const job *job;
	const job_array *array; /* if there is no `job` */
	patch_kind kind;
	char *text; /* the tasks, or the name of the condition */
	int64_t due_us;
} patch;

/* Those of this turn, in order. To be stored before the changed jobs and arrays. */
const GArray *core_patches(const core *self);
/* Whether a changed record has to be stored with its lists. If so, its allowance starts anew. */
bool job_take_rewrite(job *changed);
bool array_take_rewrite(job_array *changed);

/* Within the core, each of these stands in for job_changed or array_changed. */
void patch_tasks(core *self, job *record, patch_kind kind, const task_set *tasks);
void patch_condition(core *self, job *waiter, const condition *item);
void patch_failed_tasks(core *self, job_array *array, patch_kind kind, const task_set *tasks);
