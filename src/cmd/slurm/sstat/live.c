#include "cmd/slurm/sstat/live.h"

#include "base/hostlist.h"
#include "cmd/common/diagnostics.h"

StepUsage *live_measure(client *link, const JobRecord *job, StepRecord *step, bool with_pids,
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
