/* What the commands that list and control jobs share, by the file that has it. */
#pragma once

#include "client/query.h"
#include "cmd/common/client.h"
#include "cmd/common/listing/flags.h"
#include "wire/job_filter.h"
#include "wire/message.h"

/* query.c */

/* The rows for options that the listing commands share. No cluster is in a federation. */
#define QUERY_FLAGS                                                                                \
	{ "verbose", 'v', NULL, query_set_verbose, 0, "say which cluster is asked" },              \
		{ "federation", 0, NULL, flag_accept }, { "local", 0, NULL, flag_accept },         \
	{                                                                                          \
		"yaml"                                                                             \
	}

flag_setter query_set_verbose;

/* Calls `act` with a link to each cluster of -M's list, or with a NULL list to the usual one; a
 * link connects on first use. With `headed`, a line names each cluster of a list. One that fails
 * does not stop the others. Returns whether all succeeded. */
bool query_each_cluster(const char *list, bool headed, bool (*act)(client *link, void *context),
			void *context);

/* For a request that acts on jobs. */
Outcomes *query_outcomes(client *link, Message *request, arena *pool, GError **error);

/* Asks the step's nodes, and puts their answer into `step` too. Says which of them were silent.
 * A step that has ended is ERROR_JOB_DONE. */
StepUsage *query_usage(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
		       arena *pool, GError **error);

/* target.c */

#define TARGET_FORMS "an id looks like 45, 45.0, 45.batch, 48+1, 12_3 or 12_[4-9]"

/* A Target's array_tasks lives as long as the process. */
bool target_parse(const char *text, Target *target);
char *target_format(const Target *target);

/* As flag_each_word, but a comma within brackets does not end a word. */
bool target_each_word(void *member, const char *list, flag_setter *set);

/* filter.c */

/* Each takes a list with commas. */
flag_setter filter_add_ids;    /* id_list */
flag_setter filter_add_states; /* state_set: names, codes or "all" */
flag_setter filter_add_names;  /* names, in any letter case */
flag_setter filter_add_users;  /* uids */
flag_setter filter_add_groups; /* gids */
flag_setter filter_add_me;     /* uids; takes no value */

/* site_names.c */

/* Whether the cluster that the environment names is nested. It reads the config. */
bool site_names_apply_here(void);
/* If `cluster` is nested and lacks the partition, adds it as a copy of the default one. */
void site_names_add_partition(ClusterInfo *cluster, const char *name, arena *pool);
