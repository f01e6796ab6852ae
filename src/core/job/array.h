/* Job arrays. Tasks that have not started share a job record, so an array costs no more than its
 * running tasks. A task gets a record with a new id as it starts, and the last keeps the old one.
 * Tasks that are held, changed or released apart from the others get a record too. */
#pragma once

#include "core/core.h"

struct job_array {
	uint32_t id;
	task_set tasks;
	task_set failed;                /* those that have ended other than COMPLETED */
	uint32_t throttle;              /* at most so many have nodes at once; 0 is any number */
	int least_status, worst_status; /* wait statuses of those that have ended */
	bool begun, requeued;           /* some task has, or was */
	int64_t start_us;               /* when no task was left waiting */

	uint32_t live, active; /* tasks in the core, and those of them that have nodes */
	GQueue pending;        /* records */
	GHashTable *singles;   /* the records that are one task, by task */
	/* Of the pending records, by id. An event need not visit the others, which may be many: a
	 * task that aftercorr has given up has a record of its own. */
	GHashTable *ranges; /* those that are not one task */
	GHashTable *queued;
	GTree *throttled; /* those that nothing but the throttle keeps out of the queue */
	bool changed;
	uint32_t patches_left; /* see patch.h */
};

/* Takes over `tasks`. */
job_array *array_new(uint32_t id, task_set *tasks);
void array_free(job_array *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_array, array_free)
/* What `sbatch --wait` is to report: the worst status, and a failure if any task did not complete.
 */
int array_wait_status(const job_array *array);

/* NULL unless some of its tasks are in the core. */
job_array *core_find_array(const core *self, uint32_t id);
/* The record that has a task, or NULL. */
job *array_find_task(const job_array *array, uint32_t task);
job *array_any_record(const job_array *array);
/* The records that have any of `tasks`, or with NULL all; the pending ones first. */
GPtrArray *array_find_records(const job_array *array, const task_set *tasks);
/* A record for just those of `record`'s tasks that are in `tasks`: itself, or a new one. */
job *core_split_array(core *self, job *record, const task_set *tasks);
void core_set_throttle(core *self, job_array *array, uint32_t throttle);
/* To be taken after the changed jobs. One with no live tasks has ended. */
job_array *core_next_changed_array(core *self);
