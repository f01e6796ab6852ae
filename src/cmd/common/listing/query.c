#include "cmd/common/listing/query.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hostlist.h"
#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/brief.h"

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

static bool receive_more_steps(client *link, JobRecord *job, arena *pool, GError **error)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(StepRecord *));
	g_array_append_vals(steps, (void *)job->steps, (guint)job->n_steps);
	for (bool more = true; more;) {
		const Message *answer = client_receive(link, pool, error);
		if (!answer)
			return false;
		if (answer->body_case != MESSAGE__BODY_STEP_PAGE)
			return fail(error, ERROR_PROTOCOL,
				    "the controller sent '%s' for a list of steps",
				    message_kind(answer));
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
	if (!answer)
		return NULL;
	if (answer->body_case != MESSAGE__BODY_JOB_PAGE) {
		fail(error, ERROR_PROTOCOL, "the controller sent '%s' for a list of jobs",
		     message_kind(answer));
		return NULL;
	}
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
	brief_add_records(page, pool, jobs);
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

static bool names_own_job(Target *const *targets, size_t count)
{
	static const char *const names[] = { "SLURM_JOB_ID", "SLURM_ARRAY_JOB_ID" };
	for (size_t k = 0; k < G_N_ELEMENTS(names); k++) {
		const char *text = getenv(names[k]);
		uint32_t own = 0;
		for (size_t i = 0; text && i < count; i++) {
			if (number_parse_u32(text, 1, UINT32_MAX, &own) && targets[i]->job == own)
				return true;
		}
	}
	return false;
}

static bool ends_own_job(const Message *request)
{
	if (request->body_case == MESSAGE__BODY_REQUEUE_JOBS)
		return names_own_job(request->requeue_jobs->targets,
				     request->requeue_jobs->n_targets);
	return request->body_case == MESSAGE__BODY_CANCEL_JOBS &&
	       names_own_job(request->cancel_jobs->targets, request->cancel_jobs->n_targets);
}

Outcomes *query_outcomes(client *link, Message *request, arena *pool, GError **error)
{
	/* The job's SIGTERM can come before the answer. A caller that survives it, as submitit
	 * does, would take this command's death for a refusal. */
	if (ends_own_job(request))
		signal(SIGTERM, SIG_IGN);
	Message *answer = client_expect(link, request, MESSAGE__BODY_OUTCOMES, pool, error);
	return answer ? answer->outcomes : NULL;
}

StepUsage *query_usage(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
		       arena *pool, GError **error)
{
	UsageQuery query = USAGE_QUERY__INIT;
	query.job = job->id;
	query.step = step->id;
	message_set(&query, with_pids, with_pids);
	const Message *answer = client_expect(link, MESSAGE(USAGE_QUERY, usage_query, &query),
					      MESSAGE__BODY_STEP_USAGE, pool, error);
	if (!answer)
		return NULL;
	StepUsage *said = answer->step_usage;
	step->usage = said->usage;
	step->energy = said->has_energy_uj ? message_new(pool, energy_figure) : NULL;
	if (step->energy)
		step->energy->energy_uj = said->energy_uj;
	if (said->n_silent_nodes) {
		g_autofree char *nodes =
			hostlist_fold((const char **)said->silent_nodes, said->n_silent_nodes);
		report_error("no answer from %s, so the figures of job %u lack the tasks there",
			     nodes, job->id);
	}
	return said;
}
