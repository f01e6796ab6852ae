/* Which jobs a command is about. A job has to pass every part that is set. A part that is NULL
 * passes all, and one that was given as an empty list passes none: `scancel -u "$UNSET"` must not
 * cancel everything. */
#pragma once

#include "cmd/common/listing/ids.h"

typedef struct {
	bool given;
	uint32_t members; /* a bit for each job_state */
} state_set;

typedef struct {
	id_list ids;
	state_set states; /* the commands differ on a job's state, so each applies this itself */
	GHashTable *uids, *gids;
	GHashTable *names, *partitions, *accounts, *qos, *wckeys, *nodes; /* words */
	GHashTable *lacking; /* reservations and licences, which no job has */
} job_filter;

void job_filter_clear(job_filter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job_filter, job_filter_clear)

/* Each takes a list with commas. */
flag_setter filter_add_states; /* state_set: names, codes or "all" */
flag_setter filter_add_names;  /* names, in any letter case */
flag_setter filter_add_users;  /* uids */
flag_setter filter_add_groups; /* gids */
flag_setter filter_add_me;     /* uids; takes no value */

/* A set that was not given has every state. */
bool state_set_has(const state_set *states, uint32_t state);

/* Every part but ids and states. */
bool job_filter_passes(const job_filter *filter, const JobRecord *job);

/* Puts into `query` the parts that the controller can apply, in `pool`. */
void job_filter_narrow(const job_filter *filter, JobQuery *query, arena *pool);
