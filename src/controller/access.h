/* What a user may do to which job. The table in rpc/dispatch.c says which role may make a request
 * at all, and names one of the guards here, which runs before the handler. */
#pragma once

#include "controller/rpc/targets.h"

peer_role access_role(const controller *self, uint32_t uid);
/* Logs a refusal, unless there have been very many. */
void access_log_refusal(const peer *from, const Message *request);

/* Only a job's user may run things in it, or reach them: those get the step's key. */
request_handler access_own_job;
/* Its user, or an administrator. */
request_handler access_inspect_job;
request_handler access_submit, access_update, access_scheduler_query;

/* The check for requests with targets, of which some may be refused and others not. */
bool access_check_target(const target_job *what, GError **error);
/* The same for a job that only the store knows. */
bool access_check_job(const peer *from, uint32_t id, uint32_t uid, GError **error);

/* Takes out of another user's record all that could hold a script or a secret. */
JobRecord *access_redact(JobRecord *record, const peer *reader, arena *pool);

/* user_names.c: sets the peer's user_name. Its link is not read until that is known. */
void user_names_look_up(peer *who);
