/* What the controller's other files call on the scheduler's behalf. */
#pragma once

#include "controller/peer.h"

/* Before the jobs are loaded. */
bool scheduling_load(core *state, store *source, GError **error);
/* Adds changed accounts and usage to the turn's batch. */
void scheduling_collect(controller *self);

/* The scheduler's part of a job's record, and the way back. */
void scheduling_describe_job(core *state, const job *source, JobRecord *record);
/* Puts in the stored record of a job that is still pending what changes too often to be worth a
 * commit: why it waits, its priority and, if the query asks, its planned start. */
void scheduling_refresh_job(core *state, const job *live, const JobQuery *query, JobRecord *record,
			    arena *pool);

void scheduling_report_accounts(core *state, uint32_t first, SchedulerReport *report, arena *pool);
request_handler scheduling_query, scheduling_change_accounts;
