/* The job ids that a command was given, and which records they name. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/message.h"

/* A zeroed list was not given, and names every job. One that was given empty names none. */
typedef struct {
	GArray *targets;    /* Target, as they were given */
	GHashTable *index;  /* the same, to look up */
	bool leaders_alone; /* a heterogeneous job's id names only its first component */
} id_list;

void id_list_clear(id_list *ids);
void id_list_add(id_list *ids, const Target *target);
flag_setter filter_add_ids; /* adds a list with commas */
/* Makes the id of a step stand for its job. */
void id_list_drop_steps(id_list *ids);

/* Whether the list has this job, or with a `step`, that step or its job. For a record of several
 * tasks, one of them is enough. */
bool id_list_has(const id_list *ids, const JobRecord *job, const StepRecord *step);
/* Leaves a record of several tasks with those that the list has. `pool` is the record's. */
void id_list_trim(const id_list *ids, JobRecord *job, arena *pool);

void id_list_narrow(const id_list *ids, JobQuery *query, arena *pool);
