/* What the controller's other files call on the scheduler's behalf. */
#pragma once

#include "controller/peer.h"

/* Before the jobs are loaded. */
bool scheduling_load(core *state, store *source, GError **error);
/* Adds changed accounts and usage to the turn's batch. */
void scheduling_collect(controller *self);

void scheduling_report_accounts(core *state, uint32_t first, SchedulerReport *report, arena *pool);
request_handler scheduling_query, scheduling_change_accounts;
