/* Listings. One of jobs comes in pages, and shows one moment. */
#pragma once

#include "client/client.h"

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
