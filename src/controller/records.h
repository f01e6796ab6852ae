/* Between the core's records and the messages that are stored and sent. */
#pragma once

#include "controller/state.h"

/* Its spec is a copy, whose parts are still those of the job. */
JobRecord *records_job(const controller *self, const job *source, arena *pool);
/* Fills in only what a JobLine has. The spec is the core's own. */
void records_brief_job(JobRecord *record, const controller *self, const job *source, arena *pool);
NodeAlloc *records_alloc(const node *where, const resources *held, uint32_t tasks, arena *pool);
StepRecord *records_step(const step *source, arena *pool);
/* NULL if the record is damaged. */
job_array *records_read_array(const ArrayRecord *record);
NodeRecord *records_node(const controller *self, const node *source, arena *pool);
/* Takes out what clients must not see. */
JobRecord *records_publish(JobRecord *record);
JobRecord **records_components(const controller *self, const job *leader, arena *pool,
			       size_t *count);
StepPart *records_step_part(const controller *self, const step *source, arena *pool);

/* Puts what the core has changed in `batch`. The callback, which may be NULL, hears of each job or
 * array that has ended for good. */
typedef void files_callback(controller *self, uint32_t id, const JobPrivate *hashes);
void changes_collect(controller *self, store_batch *batch, files_callback *on_files_unused);
