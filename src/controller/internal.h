/* What the controller's files offer each other, by the file that has it. */
#pragma once

#include "controller/peer.h"

/* agents.c: the agents' reports. */

request_handler agent_register, agent_ready, agent_released, agent_step_result, agent_expired;
request_handler agent_fault, agent_step_delayed;
void agent_left(peer *who);
/* Gives controller.agents an entry for each of the core's slots. A core that has been rebuilt has
 * numbered its nodes anew. */
void agents_follow_nodes(controller *self, bool is_rebuilt);
/* Its node is about to go, or to move to another host. */
void agent_dismiss(controller *self, const node *target);

/* orders.c: the effects that go to agents, and the controller's own hooks. */
void orders_carry_out(controller *self, const effect *what);

/* client_events.c: the effects that go to the clients which watch a job. */

void client_events_watch(peer *who, uint32_t leader_id);
void client_events_unwatch(peer *who);
/* Peers, or NULL. */
GPtrArray *client_events_watchers(const controller *self, uint32_t leader_id);
void client_events_send(controller *self, const effect *what);
/* `array` is NULL unless the event is that one has ended. */
void client_events_send_update(peer *to, JobUpdate__Stage stage, JobRecord **components,
			       size_t count, const job_array *array);

/* cluster_config.c: the running cluster's config, its run-time changes and its keys: in memory, in
 * the store, and on their way to the core and the agents. A function that fails has changed
 * nothing. */

/* A start calls the first before it builds the core, and the second once it listens. */
bool cluster_config_load(controller *self, GError **error);
bool cluster_config_save(controller *self, GError **error);
/* After a failed commit: back to what the store has. */
bool cluster_config_revert(controller *self, GError **error);
/* Gives a stopped cluster's folder the files that a start reads before the store. */
bool cluster_config_unpack(const char *dir, store *source, GError **error);

bool cluster_config_reread(controller *self, GError **error);
/* `changes` are lines of config/changes.h. */
bool cluster_config_change(controller *self, const config_lines *changes, GError **error);
/* After a change to controller.keys: stores them, and closes the links of keys that are gone. */
void cluster_config_keys_changed(controller *self);

/* configure.c: from a config to the core. */

/* Takes a core from one config to the next. `former` is NULL for a new core. */
void configure_core(core *state, const config *former, const config *settings);
/* Drains the nodes that the config takes out of service. */
void configure_drains(core *state, const config *settings);
/* For a node of `settings`. */
bool configure_changes_hardware(const config *former, const config *settings, const char *name);

/* export.c: the export to PostgreSQL. It starts before the first commit, and stops after the last.
 */
void export_start(controller *self);
void export_follow_config(controller *self);
void export_committed(controller *self);
void export_stop(controller *self);
request_handler export_query;

/* meters.c: what agents say of their meters. */
void meters_start(controller *self);
request_handler meters_take_batch, meters_take_state, meters_take_flushed;
void meters_describe_node(const controller *self, const node *source, NodeRecord *record);
/* Has the meters close their pages, and calls back when those are committed, or are too late.
 * Without `idle_too`, nodes that have no job may be left alone. */
void meters_flush(controller *self, bool idle_too, void (*flushed)(void *context), void *context);
/* NULL unless the node is up and has told. */
const EnergyState *meters_state(const controller *self, const node *source);
void meters_agent_left(peer *who);

/* energy_report.c */
request_handler energy_query_report;

struct accounting {
	struct exporter *exporter;
	bool stopped;
	GHashTable *meters; /* from an agent's peer to what it has told */
	GHashTable *askers; /* a set of the peers whose reports are under way */

	uint64_t flush_id;
	GHashTable *unflushed; /* a set of the peers that this flush still waits for */
	GArray *flushing;      /* who waits for it; NULL if none is under way */
	GArray *waiting;       /* for the next */
	bool idle_too;         /* as one of those wishes */
	loop_timer *flush_timer;
	int64_t next_flush_us;
};

/* mail.c: mail to a job's owner. */

void mail_send(controller *self, const effect *what);
/* Refuses an address that a mail program would misread. Warns if none can be sent. */
bool mail_check(const controller *self, const JobSpec *spec, char **warning, GError **error);

/* nested.c */

/* Sets the site's own names aside in a job, where this cluster would refuse them. */
void nested_adapt(const controller *self, JobSpec *spec, arena *pool);
void nested_adapt_step(const controller *self, const CreateStep *request);
/* Passes a signal on to the script of every running batch job. */
request_handler nested_warn_jobs;

/* Between allocations, nobody can wait for nodes. */
bool nested_check_submit(const controller *self, const Submit *request, GError **error);

/* Between allocations the controller runs on a login node, perhaps unbeknown to the user whose
 * command started it. So it stops when it has had no client for a while, or a nest wants the
 * folder. NULL for any other controller. */
typedef struct idle_watch idle_watch;
idle_watch *nested_watch_idle(controller *self);
void nested_stop_watching(idle_watch *watch);

/* peer_limits.c */

/* The percentage of all connections, or of a user's, up to which one may be kept for this. */
typedef enum {
	STAY_TO_WAIT = 60,
	STAY_TO_RUN = 85,
} stay_purpose;

void peer_limits_start(controller *self);

/* Before a request keeps its connection, and `bytes` with it. Fails with ERROR_CONNECTIONS. */
bool peer_limits_may_stay(peer *who, stay_purpose purpose, size_t bytes, GError **error);
/* Before a request is carried out. Fails with ERROR_FULL. */
bool peer_limits_admit(peer *from, size_t request_bytes, GError **error);
/* If the user is short of room, drops those of their links on which bytes have stood still. */
void peer_limits_drop_stalled(controller *self, const user_use *user, const peer *spared);

/* purge.c: deleting old history, and the last copies of scripts. */

/* PurgeJobAfter. Also after the config has changed. */
void purge_start(controller *self);
/* After a commit, while the worker is idle. */
void purge_plan_scrub(controller *self);

/* replies.c */

/* Replaces what is in memory by what the store has. Only while the worker is idle. */
void replies_load(controller *self);

/* Answers `request` if it has been answered before. */
bool replies_repeat(peer *from, const Message *request);
/* Has each node of `target` get the signal or the text of the request that is being dealt with. */
void replies_add_orders(controller *self, const step *target, bool task_only);
/* Sends those orders and then `answer`, and keeps both. */
void replies_send(peer *to, const Message *request, const Message *answer);
/* After an agent has registered. */
void replies_send_due(controller *self);

/* restore.c: building the core from the config and the store, as at a start. */

core *restore_core(const controller *self, GError **error);
core *restore_core_at(const controller *self, int64_t now_us, GError **error);
/* A job that has ended, for core_requeue, from the records of all its components. It is not in the
 * core, and its `array` is NULL unless that is. */
job *restore_ended_job(core *state, JobRecord *const *components);

/* scheduling.c: what the controller's other files call on the scheduler's behalf. */

/* Before the jobs are loaded. */
bool scheduling_load(core *state, store *source, GError **error);
/* Adds changed accounts and usage to the turn's batch. */
void scheduling_collect(controller *self);

void scheduling_report_accounts(core *state, uint32_t first, SchedulerReport *report, arena *pool);
request_handler scheduling_query, scheduling_change_accounts;

/* script_cache.c: the script and environment of a job that has ended leave the store at once, and
 * stay in memory for as long as it could be requeued. */

void script_cache_keep(controller *self, uint32_t id, const JobPrivate *hashes);
/* Puts them back in the store, unless they are gone. */
bool script_cache_restore(controller *self, uint32_t id, const JobPrivate *hashes);

/* worker.c: the thread that uses the store. */

bool worker_start(controller *self, GError **error);
/* Runs the loop until no work is left. */
void worker_finish(controller *self);
/* `work` runs off the loop, after all earlier work; then `done` runs on it. */
void worker_submit(controller *self, void (*work)(void *data), void (*done)(void *data),
		   void *data);

request_handler worker_answer_ping;
