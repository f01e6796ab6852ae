/* A request for a job, and its answers: what sbatch, salloc and srun share. */
#pragma once

#include "cmd/common/client.h"
#include "cmd/common/job_options.h"
#include "core/states.h"

/* The id by which the controller knows a repeated request. */
char *submission_new_id(arena *pool);
/* In the request's pool. `name` is for components that have none. */
Submit *submission_new(request *asked, job_owner owner, const char *name);

/* The cluster for a new job: under -M, the listed one that would start it first, and then the job
 * notes where it came from. NULL after an error, which it has reported. */
client *submission_choose_cluster(const request *asked, Submit *submit);
/* The cluster of the job that srun is to use: under -M, the listed one where that is running. */
client *submission_find_cluster(const request *asked);

void submission_report_forecast(const Forecast *forecast);
void submission_report_refusal(const Submit *submit, const char *doing, const GError *error);
