/* What the controller's files share. One thread owns all of it but the store, which is used only
 * through the worker. */
#pragma once

#include "base/bitset.h"
#include "base/loop.h"
#include "config/config.h"
#include "controller/shapes.h"
#include "core/core.h"
#include "store/store.h"
#include "wire/link.h"
#include "wire/users.h"

typedef struct controller controller;
typedef struct listing listing;
typedef struct turn turn;

typedef enum {
	ROLE_STRANGER = 1,
	ROLE_OWNER = 2, /* an administrator: the cluster's owner, and on a shared one root too */
	ROLE_USER = 16, /* anybody else, on a shared cluster */
	ROLE_AGENT = 4,
	ROLE_HOST =
		8, /* the agent of a joined host, until it registers; a login node's never does */
} peer_role;

/* A connection. It is counted, because answers wait for commits; `link` is NULL once it is gone. */
typedef struct {
	controller *controller;
	wire_link *link;
	uint32_t uid, gid;
	GArray *groups; /* the supplementary ones; NULL unless the cluster is shared */
	const char *user_name;
	peer_role role;
	struct far_end *far; /* NULL on this host; see network.h */
	int holds;           /* answers and look-ups that are under way for it */

	/* For peer_limits.h. */
	user_use *use;
	size_t kept_bytes;      /* of the user's, for a request that stays */
	unsigned relay_percent; /* what its Vouch said */
	int64_t active_us;      /* when it last asked, or had read all; by the monotonic clock */

	node *node; /* of an agent */

	uint32_t watched_job; /* a leader's id, or 0 */
	bool owns_job;        /* it ends if this link does */
	bool wants_progress;  /* from grant to end, not only what concerns a running step */
	bool awaits_job_end;
	bool watches_array; /* as a whole, rather than the task that has its id */
	uint32_t step;
	bool owns_step, awaits_step_end;
	arena *pool; /* holds waiting_step */
	CreateStep *waiting_step;
	bool step_repeated, waits_for_ports;

	listing *listing;
	struct brief *brief;
	bool awaits_nodes, awaits_idle, quiesces, awaits_quiet;
} peer;

/* What is known of a node's agent. */
typedef struct {
	peer *peer; /* NULL while it is down */
	char *host, *address;
	int64_t since_us;
	GArray *gpus;       /* of Gpu, with vendor and number alone; NULL while it is down */
	const char *schema; /* what it understands, if it is of another build; else NULL */
} agent_state;

struct controller {
	uv_loop_t *loop;
	const char *dir;
	int lock;
	uv_fs_event_t lock_watch;
	config *config;
	const char *owner_name;
	struct names *names;
	bool paused;
	store *store;
	core *core;
	struct accounting *accounting;

	struct worker *worker;
	turn *open_turn; /* what has happened since the last commit began */
	bool committing;
	int64_t resume_us; /* after a failed commit: no other before then */
	uv_prepare_t before_poll;
	loop_timer *wake;
	int64_t clock_offset_us; /* from the monotonic clock */

	GHashTable *peers;   /* a set */
	agent_state *agents; /* by node index */
	uint32_t agent_count;
	struct network *network;
	GHashTable *watchers; /* from a leader's id to a GPtrArray of peers */
	GPtrArray *operators; /* peers that await nodes or quiesce */
	GPtrArray *followers; /* follow.c; NULL until there has been one */
	GPtrArray *port_waiters;
	GQueue measurings; /* for sstat */
	struct mail_queue *mail;
	struct script_cache *script_cache;
	struct purger *purger;
	struct replies *replies;
	struct reconfiguration *reconfiguration;
	GError *fatal;
};

/* controller.c: forgets what was not committed, as a restart would. */
void controller_reset(controller *self);

/* worker.c */
bool worker_start(controller *self, GError **error);
/* Runs the loop until no work is left. */
void worker_finish(controller *self);
/* `work` runs off the loop, after all earlier work; then `done` runs on it. */
void worker_submit(controller *self, void (*work)(void *data), void (*done)(void *data),
		   void *data);

/* commit.c. Nothing sent through these leaves before the changes made so far are committed. */
void turn_start(controller *self);
/* After an agent's message has been dealt with. It may end the turn, and so drop any peer. */
void turn_count_report(controller *self);
store_batch *turn_batch(controller *self);
void turn_defer(controller *self, void (*act)(void *context, bool committed), void *context);
/* Commits all that is open, and waits for it. Only while the worker is idle and no commit is due.
 * Then the store holds all that the core does. */
bool turn_flush(controller *self);
void turn_send(peer *to, const Message *message);
void turn_send_frame(peer *to, GBytes *frame);
/* If the commit fails, the peer gets a Failure instead. */
void turn_reply(peer *to, const Message *message);
void turn_reply_failure(peer *to, const GError *error);
/* Copies `message`, a Script or one with a batch Grant, and puts the stored files in it. */
void turn_send_with_files(peer *to, const Message *message, const JobPrivate *hashes);

/* changes.c. The callback, which may be NULL, hears of each job or array that has ended for good.
 */
typedef void files_callback(controller *self, uint32_t id, const JobPrivate *hashes);
void changes_collect(controller *self, store_batch *batch, files_callback *on_files_unused);

/* timekeeping.c: gives the core the time, and tells it if the clock has been set. */
void timekeeping_update(controller *self);

/* peer.c */
void peer_accept(controller *self, int socket);
/* Takes over a link whose user is known. */
peer *peer_adopt(controller *self, wire_link *link, uint32_t uid, uint32_t gid);
peer *peer_ref(peer *who);
void peer_unref(peer *who);
void peer_close(peer *who);
/* Closes the link, and does what the loss of this client or agent means. */
void peer_drop(peer *who);

/* records.c: between the core's records and messages. A record's `details` is a packed message with
 * the parts that the core has no use for. */
job_request records_job_request(const JobSpec *spec);
GBytes *records_pack_details(const JobRecord *details);
JobRecord *records_job_details(const job *source, arena *pool);
StepRecord *records_step_details(const step *source, arena *pool);
JobRecord *records_job(const controller *self, const job *source, arena *pool);
StepRecord *records_step(const step *source, arena *pool);
ArrayPart *records_array_part(const job *source, arena *pool);
ArrayRecord *records_array(const job_array *source, arena *pool);
/* NULL if the record is damaged. */
job_array *records_read_array(const ArrayRecord *record);
NodeRecord *records_node(const controller *self, const node *source, arena *pool);
/* Takes out what clients must not see. */
JobRecord *records_publish(JobRecord *record);
JobRecord **records_components(const controller *self, const job *leader, arena *pool,
			       size_t *count);
StepPart *records_step_part(const controller *self, const step *source, arena *pool);

/* restore.c */
core *restore_core(const controller *self, GError **error);
core *restore_core_at(const controller *self, int64_t now_us, GError **error);
/* Adds a partition, or brings it up to date. */
void restore_partition(core *state, const partition_config *declared);
/* One record. Its array and its leader must be in the core. NULL if it is damaged. */
job *restore_job(core *state, const JobRecord *record);

/* mail.c */
void mail_send(controller *self, const effect *what);
/* Refuses an address that a mail program would misread. Warns if none can be sent. */
bool mail_check(const controller *self, const JobSpec *spec, char **warning, GError **error);

/* script_cache.c: the script and environment of a job that has ended leave the store at once, and
 * stay in memory for as long as it could be requeued. */
void script_cache_keep(controller *self, uint32_t id, const JobPrivate *hashes);
/* Puts them back in the store, unless they are gone. */
bool script_cache_restore(controller *self, uint32_t id, const JobPrivate *hashes);

/* purge.c: PurgeJobAfter. Also after the config has changed. */
void purge_start(controller *self);
/* After a commit, while the worker is idle. */
void purge_plan_scrub(controller *self);

/* text_limits.c. `size` is the request's, packed. */
bool text_limits_check(const Message *request, size_t size, GError **error);

/* orders.c: the effects that go to agents, and the controller's own hooks. */
void orders_carry_out(controller *self, const effect *what);

/* client_events.c: the effects that go to clients. */
void client_events_watch(peer *who, uint32_t leader_id);
void client_events_unwatch(peer *who);
/* Peers, or NULL. */
GPtrArray *client_events_watchers(const controller *self, uint32_t leader_id);
void client_events_send(controller *self, const effect *what);
/* `array` is NULL unless the event is that one has ended. */
void client_events_send_update(peer *to, JobUpdate__Stage stage, JobRecord **components,
			       size_t count, const job_array *array);

/* follow.c: the counts for `slipway wait`. It hears of each changed job, and then reports. */
void follow_note_job(controller *self, const job *changed);
void follow_report(controller *self);
void follow_stop(peer *who);

/* One file for each kind of request. A handler answers, or fails and lets its caller answer. */
typedef bool request_handler(peer *from, Message *request, GError **error);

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

/* query.c */
request_handler query_jobs, query_script;
void query_resume(peer *who);

/* follow.c */
request_handler follow_jobs;

/* brief.c */
void list_queue_start(peer *from, const JobQuery *query);
void list_queue_resume(peer *who);

/* usage.c */
request_handler usage_query, usage_measured;

/* control.c */
request_handler control_cancel, control_signal, control_hold, control_notify, control_suspend;

/* worker.c */
request_handler worker_answer_ping;

/* backup.c */
request_handler backup_store;

/* requeue.c */
request_handler requeue_jobs;

/* update.c */
request_handler update_job;

/* update_cluster.c */
request_handler update_cluster_nodes, update_cluster_partition;

/* reconfigure.c */
request_handler reconfigure_request;
/* Answers those who wait for the nodes to be back. */
void reconfigure_review(controller *self);

/* cluster.c */
request_handler cluster_describe, cluster_await_nodes, cluster_await_idle, cluster_quiesce;
void cluster_answer_operators(controller *self);
void cluster_operator_left(peer *who);

/* agents.c */
request_handler agent_register, agent_ready, agent_released, agent_step_result, agent_expired;
request_handler agent_fault, agent_step_delayed;
void agent_left(peer *who);
