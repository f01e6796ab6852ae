/* Asking the controller, for the commands that list and control jobs. */
#pragma once

#include "cmd/common/client.h"
#include "cmd/common/listing/flags.h"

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

/* Calls `visit` for each job as its page arrives. The record and `page` last for that call only. */
bool query_each_job(client *link, JobQuery *query,
		    void (*visit)(JobRecord *job, arena *page, void *context), void *context,
		    GError **error);
/* All of them, as an array of JobRecord that live in `pool`. */
GPtrArray *query_jobs(client *link, JobQuery *query, arena *pool, GError **error);
/* Those that the predicate wants. A page that has none of them is not kept in memory. */
typedef struct {
	bool (*wants)(const JobRecord *job, const void *context);
	const void *context;
	size_t seen; /* wanted or not */
} job_predicate;
GPtrArray *query_some_jobs(client *link, JobQuery *query, job_predicate *predicate, arena *pool,
			   GError **error);

ClusterInfo *query_cluster(client *link, arena *pool, GError **error);
/* For a request that acts on jobs. */
Outcomes *query_outcomes(client *link, Message *request, arena *pool, GError **error);

/* Asks the step's nodes, and puts their answer into `step` too. Says which of them were silent.
 * A step that has ended is ERROR_JOB_DONE. */
StepUsage *query_usage(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
		       arena *pool, GError **error);
