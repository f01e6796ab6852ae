/* The requests of commands. Each kind has a file in this folder, and a row in dispatch.c. */
#pragma once

#include "controller/peer.h"

/* dispatch.c: checks who asks and what, and calls the handler. */
request_handler rpc_dispatch;

/* submit.c */
request_handler submit_job, submit_finish;

/* step.c */
request_handler step_create, step_await, step_find;
/* Tries again the steps that these peers wait for, and those that wait for ports. */
void step_retry_waiting(controller *self, const GPtrArray *watchers);
/* Describes each running step to its srun again, because the job's time limit has changed. */
void step_tell_of_limit(controller *self, const job *member);
/* Makes the step that srun is about to ask for, if its new job can take it now. */
void step_anticipate(controller *self, const job *owner, CreateStep *request);
void step_stop_waiting(peer *who);
void step_client_lost(peer *who);
bool step_group_runs(const job *member, uint32_t group);

/* list_jobs.c */
request_handler query_jobs, query_script;
/* Once the core's changes are on their way to the store. */
void query_begin_listings(controller *self);
void query_resume(peer *who);
/* The core's jobs that a query wants, as an array of job_place in no order; and the job of a row.
 */
GArray *query_find_live(const core *state, const JobQuery *query);
const job *query_find_attempt(const core *state, int64_t row);

/* wait.c: the counts for `slipway wait`. It hears of each changed job, and then reports. */
request_handler follow_jobs;
void follow_note_job(controller *self, const job *changed);
void follow_report(controller *self);
void follow_stop(peer *who);

/* step_usage.c */
request_handler usage_query, usage_measured;

/* cancel.c */
request_handler cancel_jobs;

/* signal.c */
request_handler signal_jobs, notify_jobs;

/* hold.c */
request_handler hold_jobs, suspend_jobs;

/* backup.c */
request_handler backup_store;

/* requeue.c */
request_handler requeue_jobs;

/* update_job.c */
request_handler update_job;

/* update_cluster.c */
request_handler update_cluster_nodes, update_cluster_partition, update_cluster_create;
request_handler update_cluster_delete_nodes, update_cluster_delete_partition;

/* reconfigure.c */
request_handler reconfigure_request;

/* invite.c */
request_handler invite_hosts, invite_revoke;

/* cluster.c */
request_handler cluster_describe, cluster_await_nodes, cluster_await_idle, cluster_quiesce;
void cluster_answer_operators(controller *self);
void cluster_operator_left(peer *who);
