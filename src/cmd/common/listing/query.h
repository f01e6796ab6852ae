/* Asking the controller, for the commands that list and control jobs. */
#pragma once

#include "client/query.h"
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

/* For a request that acts on jobs. */
Outcomes *query_outcomes(client *link, Message *request, arena *pool, GError **error);

/* Asks the step's nodes, and puts their answer into `step` too. Says which of them were silent.
 * A step that has ended is ERROR_JOB_DONE. */
StepUsage *query_usage(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
		       arena *pool, GError **error);
