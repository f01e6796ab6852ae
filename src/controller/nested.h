/* What a controller does differently inside an allocation of a site's. */
#pragma once

#include "controller/peer.h"

/* Sets the site's own names aside in a job, where this cluster would refuse them. */
void nested_adapt(const controller *self, JobSpec *spec, arena *pool);
void nested_adapt_step(const controller *self, const CreateStep *request);
/* Passes a signal on to the script of every running batch job. */
request_handler nested_warn_jobs;

/* Between allocations, nobody can wait for nodes. */
bool nested_check_submit(const controller *self, const Submit *request, GError **error);

/* Between allocations the controller runs on a login node, perhaps unbeknown to the user whose
 * command started it. So it stops when it has had no client for a while, or a nest wants the
 * folder. NULL for any other controller. */
typedef struct idle_watch idle_watch;
idle_watch *nested_watch_idle(controller *self);
void nested_stop_watching(idle_watch *watch);
