/* Rebuilding a core from stored records, after its nodes and partitions have been added.
 *
 * For each job, in order of id: core_restore_job; set its tasks and dependency; core_restore_add.
 * At the end, core_restore_done. */
#pragma once

#include "core/core.h"

/* Passes over a node that is no longer there. The stored size counts where none is declared. */
void core_restore_node(core *self, const NodeRecord *record);

/* A job that is not yet in the core, with all of its record but its tasks, dependency, allocations
 * and steps. `leader` is NULL for the first component. */
job *core_restore_job(core *self, const JobRecord *record, job *leader);
/* Takes over an array, before the first of its records. */
void core_restore_array(core *self, job_array *array);
/* Adds it, with its allocations and steps. Fails if those do not agree. */
bool core_restore_add(core *self, job *made, const JobRecord *record);

void core_restore_done(core *self);
