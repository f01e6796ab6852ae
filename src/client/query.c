#include "client/query.h"

#include "wire/job_line.h"

static bool receive_more_steps(client *link, JobRecord *job, arena *pool, GError **error)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(StepRecord *));
	g_array_append_vals(steps, (void *)job->steps, (guint)job->n_steps);
	for (bool more = true; more;) {
		const Message *answer = client_check_kind(client_receive(link, pool, error),
							  MESSAGE__BODY_STEP_PAGE, error);
		if (!answer)
			return false;
		const StepPage *page = answer->step_page;
		g_array_append_vals(steps, (void *)page->steps, (guint)page->n_steps);
		more = !page->last;
	}
	job->steps = arena_adopt(pool, g_array_steal(steps, &job->n_steps));
	return true;
}

static JobPage *receive_page(client *link, JobQuery *query, bool first, arena *pool, GError **error)
{
	Message *answer =
		first ? client_call(link, MESSAGE(JOB_QUERY, job_query, query), pool, error)
		      : client_receive(link, pool, error);
	if (!client_check_kind(answer, MESSAGE__BODY_JOB_PAGE, error))
		return NULL;
	JobPage *page = answer->job_page;
	bool is_whole = !page->more_steps || !page->n_jobs ||
			receive_more_steps(link, page->jobs[page->n_jobs - 1], pool, error);
	return is_whole ? page : NULL;
}

/* Returns false after the last page, and on failure. */
static bool add_page(client *link, JobQuery *query, bool first, arena *pool, GPtrArray *jobs,
		     GError **error)
{
	g_autoptr(arena) scratch = arena_new();
	JobPage *page = receive_page(link, query, first, query->brief ? scratch : pool, error);
	if (!page)
		return false;
	job_line_read(page, pool, jobs);
	/* A controller may send whole records all the same. */
	for (size_t i = 0; i < page->n_jobs; i++)
		g_ptr_array_add(jobs,
				query->brief ? message_copy(pool, page->jobs[i]) : page->jobs[i]);
	return !page->last;
}

bool query_each_job(client *link, JobQuery *query,
		    void (*visit)(JobRecord *job, arena *page, void *context), void *context,
		    GError **error)
{
	GError *why = NULL;
	for (bool first = true, more = true; more; first = false) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GPtrArray) jobs = g_ptr_array_new();
		more = add_page(link, query, first, pool, jobs, &why);
		for (guint i = 0; i < jobs->len; i++)
			visit(jobs->pdata[i], pool, context);
	}
	if (why)
		g_propagate_error(error, why);
	return !why;
}

/* Returns whether it wanted any. */
static bool add_matching(job_predicate *predicate, const GPtrArray *found, GPtrArray *jobs)
{
	guint before = jobs->len;
	predicate->seen += found->len;
	for (guint i = 0; i < found->len; i++) {
		if (!predicate->wants || predicate->wants(found->pdata[i], predicate->context))
			g_ptr_array_add(jobs, found->pdata[i]);
	}
	return jobs->len > before;
}

GPtrArray *query_some_jobs(client *link, JobQuery *query, job_predicate *predicate, arena *pool,
			   GError **error)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new();
	GError *why = NULL;
	for (bool first = true, more = true; more; first = false) {
		g_autoptr(arena) page = arena_new();
		g_autoptr(GPtrArray) found = g_ptr_array_new();
		more = add_page(link, query, first, page, found, &why);
		if (add_matching(predicate, found, jobs))
			arena_absorb(pool, g_steal_pointer(&page));
	}
	if (why)
		g_propagate_error(error, why);
	return why ? NULL : g_steal_pointer(&jobs);
}

GPtrArray *query_jobs(client *link, JobQuery *query, arena *pool, GError **error)
{
	return query_some_jobs(link, query, &(job_predicate){ 0 }, pool, error);
}

ClusterInfo *query_cluster(client *link, arena *pool, GError **error)
{
	Message *answer = client_expect(link, MESSAGE_EMPTY(CLUSTER_QUERY, cluster_query),
					MESSAGE__BODY_CLUSTER_INFO, pool, error);
	return answer ? answer->cluster_info : NULL;
}
