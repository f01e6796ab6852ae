/* A request for a job, and its answers: what sbatch, salloc and srun share. */
#pragma once

#include "cli/options/request.h"
#include "core/states.h"

/* The id by which the controller knows a repeated request. */
char *submission_new_id(arena *pool);
/* In the request's pool. `name` is for components that have none. */
Submit *submission_new(request *asked, job_owner owner, const char *name);

void submission_report_forecast(const Forecast *forecast);
void submission_report_refusal(const Submit *submit, const char *doing, const GError *error);
