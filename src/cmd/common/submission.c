#include "cmd/common/submission.h"

#include "base/text.h"
#include "cmd/common/diagnostics.h"

#define RANDOM_BYTES 10

/* The time comes first, so that the store's index of these grows at one end. */
char *submission_new_id(arena *pool)
{
	g_autofree char *random = text_random_hex(RANDOM_BYTES);
	return arena_adopt(pool, g_strdup_printf("%" PRIx64 "-%s", clock_now_us(), random));
}

Submit *submission_new(request *asked, job_owner owner, const char *name)
{
	arena *pool = asked->pool;
	Submit *submit = message_new(pool, submit);
	submit->request_id = submission_new_id(pool);
	submit->owner = owner;
	submit->test_only = asked->test_only;
	submit->immediate = asked->immediate_s == 0;
	submit->n_components = asked->component_count;
	submit->components = arena_array(pool, JobSpec *, asked->component_count);
	for (size_t i = 0; i < asked->component_count; i++) {
		JobSpec *job = submit->components[i] = asked->components[i].job;
		const TaskSpec *tasks = asked->components[i].tasks;
		if (owner == OWNER_STEP && tasks->n_argv)
			job->command = tasks->argv[0];
		if (!job->name)
			job->name = arena_strdup(pool, name);
	}
	return submit;
}

static GArray *find_listed(const request *asked)
{
	g_autoptr(GError) error = NULL;
	GArray *listed = directory_find(asked->clusters, &error);
	if (!listed)
		report_failure(NULL, error);
	return listed;
}

/* Of clusters that could all start it now, the first that was asked gives the earliest time. */
static const named_cluster *find_earliest(const GArray *listed, const Submit *submit)
{
	Submit probe = *submit;
	probe.test_only = true;
	probe.has_script = probe.has_environment = false;
	const named_cluster *best = NULL;
	g_autoptr(GPtrArray) refusals = g_ptr_array_new_with_free_func(g_free);
	int64_t best_us = TIME_NEVER;
	FOR_ELEMENTS (const named_cluster *, each, listed) {
		g_autoptr(client) link = client_new_named(each, CLIENT_ASKS, true);
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		const Message *answer = client_expect(link, MESSAGE(SUBMIT, submit, &probe),
						      MESSAGE__BODY_FORECAST, pool, &error);
		int64_t start_us = answer ? answer->forecast->start_us : TIME_NEVER;
		if (!answer && error->code == ERROR_NODES_DOWN)
			start_us =
				TIME_NEVER - 1; /* it would be queued, which is the last resort */
		else if (!answer &&
			 (error->code == ERROR_UNREACHABLE || error->code == ERROR_DENIED))
			report_error("%s", error->message);
		else if (!answer)
			g_ptr_array_add(refusals,
					g_strdup_printf("%s: %s", each->name, error->message));
		if (start_us < best_us) {
			best = each;
			best_us = start_us;
		}
	}
	if (best)
		return best;
	report_error("Can't run on any of the specified clusters");
	for (guint i = 0; i < refusals->len; i++)
		report_hint("%s", (const char *)refusals->pdata[i]);
	return NULL;
}

client *submission_choose_cluster(const request *asked, Submit *submit)
{
	if (!asked->clusters)
		return client_new(NULL, CLIENT_SUBMITS);
	g_autoptr(GArray) listed = find_listed(asked);
	if (!listed)
		return NULL;
	const named_cluster *chosen = listed->len == 1 ? &g_array_index(listed, named_cluster, 0)
						       : find_earliest(listed, submit);
	if (!chosen)
		return NULL;
	char *origin = arena_adopt(asked->pool, directory_home_name());
	for (size_t i = 0; i < submit->n_components; i++)
		submit->components[i]->origin_cluster = origin;
	return client_new_named(chosen, CLIENT_SUBMITS, false);
}

static bool runs_job(const named_cluster *cluster, uint32_t id)
{
	JobQuery query = { MESSAGE_OF(job_query), PRESENT(raw_ids, true), .jobs = &id, .n_jobs = 1,
			   .ended_after_us = TIME_NEVER };
	g_autoptr(client) link = client_new_named(cluster, CLIENT_ASKS, true);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const Message *answer = client_expect(link, MESSAGE(JOB_QUERY, job_query, &query),
					      MESSAGE__BODY_JOB_PAGE, pool, &error);
	if (!answer)
		report_error("%s", error->message);
	return answer && answer->job_page->n_jobs &&
	       answer->job_page->jobs[0]->state == JOB_RUNNING;
}

/* Each cluster counts its own jobs, so one id may well be running on several. */
client *submission_find_cluster(const request *asked)
{
	if (!asked->clusters)
		return client_new(NULL, CLIENT_SUBMITS);
	g_autoptr(GArray) listed = find_listed(asked);
	g_autofree char *home = asked->job_id_from_environment ? directory_home_name() : NULL;
	const named_cluster *chosen = NULL;
	for (guint i = 0; listed && i < listed->len; i++) {
		const named_cluster *each = &g_array_index(listed, named_cluster, i);
		if (home ? !g_str_equal(each->name, home)
			 : listed->len > 1 && !runs_job(each, asked->job_id))
			continue;
		if (chosen) {
			report_error("job %u is running on both %s and %s", asked->job_id,
				     chosen->name, each->name);
			report_hint("name one cluster with -M");
			return NULL;
		}
		chosen = each;
	}
	if (listed && !chosen) {
		report_error("job %u is running on none of the clusters %s", asked->job_id,
			     asked->clusters);
		if (home)
			report_hint(
				"this job is on %s; for a new one elsewhere, unset SLURM_JOB_ID",
				home);
	}
	return chosen ? client_new_named(chosen, CLIENT_SUBMITS, false) : NULL;
}

void submission_report_forecast(const Forecast *forecast)
{
	g_autofree char *start = clock_format(forecast->start_us);
	for (size_t i = 0; i < forecast->n_components; i++) {
		const ForecastPart *part = forecast->components[i];
		report_info("Job %u to start at %s using %u processors on nodes %s in partition %s",
			    forecast->job + (uint32_t)i, start, part->cpus, part->nodelist,
			    part->partition);
	}
}

/* Slurm says of some refusals what they are about, on a line of its own. */
void submission_report_refusal(const Submit *submit, const char *doing, const GError *error)
{
	if (error->code == ERROR_PARTITION && submit->components[0]->partition &&
	    submit->n_components == 1)
		report_error("invalid partition specified: %s", submit->components[0]->partition);
	if (error->code == ERROR_MEMORY)
		report_error("Memory specification can not be satisfied");
	report_failure(submit->test_only ? "allocation failure" : doing, error);
}
