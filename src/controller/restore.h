/* Building the core from the config and the store, as at a start. */
#pragma once

#include "controller/state.h"

core *restore_core(const controller *self, GError **error);
core *restore_core_at(const controller *self, int64_t now_us, GError **error);
/* A job that has ended, for core_requeue, from the records of all its components. It is not in the
 * core, and its `array` is NULL unless that is. */
job *restore_ended_job(core *state, JobRecord *const *components);
