#include "cli/submission.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/report.h"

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
		if (!job->name)
			job->name = arena_strdup(pool, name);
	}
	return submit;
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
