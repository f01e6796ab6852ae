#include "cli/listing/query.h"

#include <stdio.h>

#include "cli/report.h"

static bool is_verbose;

bool query_set_verbose(void *member, const char *value)
{
	is_verbose = true;
	return true;
}

static client *announced(client *link)
{
	if (is_verbose)
		report_info("asking the cluster in %s", client_dir(link));
	return link;
}

bool query_each_cluster(const char *list, bool headed, bool (*act)(client *link, void *context),
			void *context)
{
	if (!list) {
		g_autoptr(client) link = client_new(NULL, CLIENT_ASKS);
		return act(announced(link), context);
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) clusters = directory_find(list, &error);
	if (!clusters) {
		report_failure(NULL, error);
		return false;
	}
	bool succeeded = true;
	for (guint i = 0; i < clusters->len; i++) {
		const named_cluster *each = &g_array_index(clusters, named_cluster, i);
		if (headed)
			printf("%sCLUSTER: %s\n", i ? "\n" : "", each->name);
		g_autoptr(client) link = client_new_named(each, CLIENT_ASKS, clusters->len > 1);
		succeeded &= act(announced(link), context);
	}
	return succeeded;
}

static JobPage *receive_page(client *link, JobQuery *query, bool first, arena *pool, GError **error)
{
	Message *answer =
		first ? client_call(link, MESSAGE(JOB_QUERY, job_query, query), pool, error)
		      : client_receive(link, pool, error);
	if (!answer)
		return NULL;
	if (answer->body_case == MESSAGE__BODY_JOB_PAGE)
		return answer->job_page;
	fail(error, ERROR_PROTOCOL, "the controller sent '%s' for a list of jobs",
	     message_kind(answer));
	return NULL;
}

bool query_each_job(client *link, JobQuery *query,
		    void (*visit)(JobRecord *job, arena *page, void *context), void *context,
		    GError **error)
{
	for (bool first = true;; first = false) {
		g_autoptr(arena) pool = arena_new();
		JobPage *page = receive_page(link, query, first, pool, error);
		if (!page)
			return false;
		for (size_t i = 0; i < page->n_jobs; i++)
			visit(page->jobs[i], pool, context);
		if (page->last)
			return true;
	}
}

GPtrArray *query_jobs(client *link, JobQuery *query, arena *pool, GError **error)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new();
	for (bool first = true;; first = false) {
		JobPage *page = receive_page(link, query, first, pool, error);
		if (!page)
			return NULL;
		for (size_t i = 0; i < page->n_jobs; i++)
			g_ptr_array_add(jobs, page->jobs[i]);
		if (page->last)
			return g_steal_pointer(&jobs);
	}
}

ClusterInfo *query_cluster(client *link, arena *pool, GError **error)
{
	Message *answer = client_expect(link, MESSAGE_EMPTY(CLUSTER_QUERY, cluster_query),
					MESSAGE__BODY_CLUSTER_INFO, pool, error);
	return answer ? answer->cluster_info : NULL;
}

Outcomes *query_outcomes(client *link, Message *request, arena *pool, GError **error)
{
	Message *answer = client_expect(link, request, MESSAGE__BODY_OUTCOMES, pool, error);
	return answer ? answer->outcomes : NULL;
}
