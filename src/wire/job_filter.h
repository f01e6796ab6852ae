/* Which jobs a command means: by their ids, and by conditions. A command applies a filter to a
 * listing. To act on the jobs it sends the filter instead, and the controller applies it.
 *
 * A part that was not given passes every job, and one that was given empty passes none:
 * `scancel -u "$UNSET"` must not cancel everything. */
#pragma once

#include "wire/message.h"

typedef struct {
	GArray *targets;    /* Target, as they were given */
	GHashTable *index;  /* the same, to look up */
	bool leaders_alone; /* a heterogeneous job's id names only its first component */
} id_list;

void id_list_clear(id_list *ids);
/* A NULL target only makes it a list that was given. */
void id_list_add(id_list *ids, const Target *target);
/* Makes the id of a step stand for its job. */
void id_list_drop_steps(id_list *ids);

/* Whether the list has this job, or with a `step`, that step or its job. For a record of several
 * tasks, one of them is enough. */
bool id_list_has(const id_list *ids, const JobRecord *job, const StepRecord *step);
/* Leaves a record of several tasks with those that the list has. `pool` is the record's. */
void id_list_trim(const id_list *ids, JobRecord *job, arena *pool);

void id_list_narrow(const id_list *ids, JobQuery *query, arena *pool);

typedef struct {
	bool given;
	uint32_t members; /* a bit for each job_state */
} state_set;

typedef struct {
	id_list ids;
	state_set states; /* the commands differ on a job's state, so each applies this itself */
	GHashTable *uids, *gids;
	GHashTable *names, *partitions, *accounts, *qos, *wckeys, *nodes; /* words */
	GHashTable *licenses; /* their names; a JobFilter has none */
	GHashTable *lacking;  /* reservations, which no job has */
} job_filter;

void job_filter_clear(job_filter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_filter, job_filter_clear)

/* A set that was not given has every state. */
bool state_set_has(const state_set *states, uint32_t state);

/* Every part but ids and states. */
bool job_filter_passes(const job_filter *filter, const JobRecord *job);

/* Puts into `query` the parts that the controller can apply, in `pool`. */
void job_filter_narrow(const job_filter *filter, JobQuery *query, arena *pool);

/* Adds to `targets` the job if it passes every part, or else those of its steps that do. A Target
 * stands for this record alone, even if that leads other components or has its array's id. */
void job_filter_select(const job_filter *filter, JobRecord *job, GPtrArray *targets, arena *pool);

/* Each borrows from its argument. The message has no groups, and its names have to match exactly.
 */
JobFilter *job_filter_write(const job_filter *filter, arena *pool);
job_filter job_filter_read(const JobFilter *given);
