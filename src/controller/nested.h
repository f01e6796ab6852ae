/* What a controller does differently inside an allocation of a site's. */
#pragma once

#include "controller/internal.h"

/* Sets the site's own names aside in a job, where this cluster would refuse them. */
void nested_adapt(const controller *self, JobSpec *spec, arena *pool);
void nested_adapt_step(const controller *self, const CreateStep *request);
/* Passes a signal on to the script of every running batch job. */
request_handler nested_warn_jobs;
