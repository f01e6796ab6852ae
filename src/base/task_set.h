/* The task ids of a job array: "0-9", "1,4,6-8", "0-100:5". A set is a list of runs, so its cost
 * follows the length of its text and not the number of its tasks. A zeroed set is empty. */
#pragma once

#include "base/error.h"

#define TASK_ID_MAX 4000000U

typedef struct {
	uint32_t first, last, step;
} task_run;

typedef struct {
	task_run *runs; /* rising, and each ends before the next begins */
	uint32_t run_count;
	uint32_t count;             /* of tasks */
	uint32_t room_before, room; /* for runs: before `runs`, and from there on */
} task_set;

void task_set_clear(task_set *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(task_set, task_set_clear)

/* Into an empty set. The parts may come in any order and overlap, and brackets may enclose them. */
bool task_set_parse(task_set *set, const char *text, GError **error);
/* As Slurm writes it: with a step only if the whole set is one long run. */
char *task_set_format(const task_set *set);
/* With a step in every run that has one, which keeps it short. */
char *task_set_format_short(const task_set *set);

bool task_set_has(const task_set *set, uint32_t task);
/* The lowest task that is `from` or higher, or -1. */
int task_set_next(const task_set *set, uint32_t from);
/* Of a set that is not empty. */
uint32_t task_set_last(const task_set *set);

/* `task` is higher than any in the set. */
void task_set_append(task_set *set, uint32_t task);
/* These two work only on the runs that lie between the ends of `other`. */
void task_set_add_all(task_set *set, const task_set *other);
void task_set_remove_all(task_set *set, const task_set *other);
task_set task_set_copy(const task_set *set);
/* The tasks that are in both; and those of `set` that are not in `other`. */
task_set task_set_common(const task_set *set, const task_set *other);
task_set task_set_without(const task_set *set, const task_set *other);

/* A set to read, which lasts to the end of the block and is not cleared. */
#define TASK_SET_OF(task) (&(task_set){ &(task_run){ (task), (task), 1 }, 1, 1 })
