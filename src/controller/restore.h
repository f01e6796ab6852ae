/* Building the core from the config and the store, as at a start. */
#pragma once

#include "controller/state.h"

core *restore_core(const controller *self, GError **error);
core *restore_core_at(const controller *self, int64_t now_us, GError **error);
/* Adds a partition, or brings it up to date. */
void restore_partition(core *state, const partition_config *declared);
/* One record. Its array and its leader must be in the core. NULL if it is damaged. */
job *restore_job(core *state, const JobRecord *record);
