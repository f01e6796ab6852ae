/* Deleting old history, and the last copies of scripts. */
#pragma once

#include "controller/state.h"

/* PurgeJobAfter. Also after the config has changed. */
void purge_start(controller *self);
/* After a commit, while the worker is idle. */
void purge_plan_scrub(controller *self);
