/* Asking the controller, for the commands that list and control jobs. */
#include <signal.h>
#include <stdio.h>

#include "base/hostlist.h"
#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/listing.h"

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
	if (!clusters)
		return report_failure(NULL, error);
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

/* A filter may pass any job. */
static bool names_own_job(Target *const *targets, size_t count, const JobFilter *filter)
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
	return filter && getenv(names[0]);
}

static bool ends_own_job(const Message *request)
{
	if (request->body_case == MESSAGE__BODY_REQUEUE_JOBS)
		return names_own_job(request->requeue_jobs->targets,
				     request->requeue_jobs->n_targets,
				     request->requeue_jobs->filter);
	return request->body_case == MESSAGE__BODY_CANCEL_JOBS &&
	       names_own_job(request->cancel_jobs->targets, request->cancel_jobs->n_targets,
			     request->cancel_jobs->filter);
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
	UsageQuery query = { MESSAGE_OF(usage_query), .job = job->id, .step = step->id,
			     PRESENT(with_pids, with_pids) };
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
