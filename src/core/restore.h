/* Rebuilding a core from stored records, after its nodes and partitions have been added.
 *
 * For each job, in order of id: core_restore_job; set its stored fields; core_restore_add;
 * restore its shares, then its steps. At the end, core_restore_done. */
#pragma once

#include "core/core.h"

/* `drain_reason` is NULL unless it is drained. `size` counts where the config declares nothing. */
void core_restore_node(core *self, node *target, const node_size *size, const char *epoch,
		       const char *drain_reason, int64_t reason_us, uint32_t reason_uid);

/* `leader` is NULL for the first component. */
job *core_restore_job(core *self, uint32_t id, job *leader, const job_request *request,
		      uint32_t share_count);
/* Takes over an array, before the first of its records. */
void core_restore_array(core *self, job_array *array);
void core_restore_add(core *self, job *made);
/* Instead, for a job that is no component of another. */
void core_restore_discard(job *made);
/* Takes `held`, `tasks`, `released` and `lost` of `stored`. A node that has left the config is made
 * up, and counts as failed. */
void core_restore_share(core *self, job *owner, uint32_t index, const char *node_name,
			const job_share *stored);

step *core_restore_step(core *self, job *owner, uint32_t id, GBytes *details, uint32_t share_count);
/* Set the step's `overlap` and `ports` first. Fails if its job has no such node. */
bool core_restore_step_share(core *self, step *owner, uint32_t index, const char *node_name,
			     resources *held, uint32_t tasks, bool own_gpus);

void core_restore_done(core *self);

/* At any later time: queues a job that had ended, and that has been restored as a pending one. */
void core_revive(core *self, job *leader);
