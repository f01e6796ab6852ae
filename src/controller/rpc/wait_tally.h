/* How far a set of jobs has come. A change of one job costs a few look-ups, whatever the size of
 * the set, and an array costs no more than its records in the core.
 *
 * What the core has said of a job is newer than what the store says, so the two may be heard in
 * any order. */
#pragma once

#include "core/job/array.h"
#include "wire/message.h"

typedef struct tally tally;

tally *tally_new(void);
void tally_free(tally *self);

/* Adds one record that is not of an array. */
void tally_add_job(tally *self, const job *live);
void tally_add_ended_job(tally *self, uint32_t id, bool completed);
/* Adds some of an array's tasks, or with NULL all. `array` is the core's, or else the store's. */
void tally_add_array(tally *self, const job_array *array, const task_set *tasks);

/* Whether it counts this record, or some of its tasks. */
bool tally_has(const tally *self, const job *record);
/* Takes in a change. Returns whether the record is one that it counts. */
bool tally_note(tally *self, const job *changed);

/* No job runs, and each that is left is held or has a dependency. */
bool tally_is_blocked(const tally *self);
bool tally_is_over(const tally *self);

/* For a core whose changes have all been noted. This takes time in proportion to the jobs that
 * run and, where it is blocked, to those that are left. What depends on `asker`, which may be NULL,
 * is stuck. Jobs that have failed are named at the end, or before if `in_full`. */
Progress *tally_describe(const tally *self, const core *state, const job *asker, int64_t now_us,
			 bool in_full, arena *pool);
