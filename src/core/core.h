/* The state of jobs, steps and nodes, and the scheduler. The core does no I/O and reads no clock.
 *
 * A driver works in turns:
 *   1. core_set_time, then any number of events (the functions below);
 *   2. core_advance, which runs timers and the scheduler;
 *   3. take the effects and the changed records; store the records, and only then carry out the
 *      effects;
 *   4. core_settle, which forgets what has ended.
 *
 * Orders to a node are effects that may be lost or repeated: when a node registers, the core gives
 * again every order that still stands. */
#pragma once

#include "base/error.h"
#include "core/model.h"

typedef struct core core;

typedef struct {
	uint32_t next_job_id;
	uint32_t max_jobs;
	uint64_t default_memory_per_cpu_mb, default_memory_per_node_mb;
	uint32_t max_array_tasks;
	bool requeue, kill_on_invalid_dep;
	bool has_prolog, has_controller_prolog, has_controller_epilog;
	int64_t ready_timeout_us, node_timeout_us, client_grace_us;
	uint32_t first_port, last_port;
	bool is_nested;           /* work may exclude nodes that are not here */
	bool keeps_unsatisfiable; /* a batch job that is too large waits for other nodes */
	int64_t end_us;           /* no job runs beyond it; or 0 */
} core_settings;

typedef enum {
	/* To `node`. With no `job`, they are about something that the core does not know: `key`. */
	EFFECT_ALLOCATE, /* with a `step`, the batch script rides along */
	EFFECT_GRANT,
	EFFECT_SIGNAL_STEP,
	EFFECT_END_STEP,
	EFFECT_RELEASE,
	EFFECT_FORGET,
	EFFECT_DISCONNECT,
	/* Hooks, to be answered with core_controller_prolog_done and _epilog_done. */
	EFFECT_RUN_PROLOG,
	EFFECT_RUN_EPILOG,
	EFFECT_MAIL,
	/* Events for the clients of `job`. */
	EFFECT_JOB_GRANTED,
	EFFECT_JOB_READY,
	EFFECT_JOB_LIMIT_NEAR,
	EFFECT_JOB_LOST_NODE,
	EFFECT_JOB_RESUMED,
	EFFECT_JOB_PUT_BACK, /* in the queue, before it was ready or before its script started */
	EFFECT_JOB_ENDING,
	EFFECT_JOB_ENDED,
	EFFECT_STEP_ENDED,
} effect_kind;

typedef struct {
	uint32_t job, attempt, step;
} work_key;

typedef struct {
	effect_kind kind;
	job *job;
	step *step;
	node *node;
	work_key key;
	uint32_t signal;
	bool task_only; /* the signal is not for the task's children */
	mail_event mail;
	const job_alloc *alloc; /* what `job` still holds of `node`, or NULL */
	bool runs;              /* of a grant that is repeated: the node has the step already */
} effect;

/* ---- The cluster, and turns ---- */

core *core_new(const core_settings *settings, int64_t now_us);
void core_free(core *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(core, core_free)

/* The only ways to change the settings, the nodes and the partitions, at a start or later. None of
 * them restarts a timer. `next_job_id` can only rise. */
void core_configure(core *self, const core_settings *settings);
/* These two add one, or bring the one of that name up to date. A node is down until it registers.
 */
node *core_put_node(core *self, const node_terms *terms);
const partition *core_put_partition(core *self, const partition *terms, bool is_default);
/* Jobs that run on the node are given up. Pending jobs that need either wait for its return. */
void core_remove_node(core *self, node *target);
void core_remove_partition(core *self, const char *name);

void core_set_time(core *self, int64_t now_us);
/* Before the first core_set_time by a clock that has been set. What measures a length of time moves
 * with it: starts, limits and timeouts. Moments that users have named stay. */
void core_clock_stepped(core *self, int64_t step_us);
void core_advance(core *self);
/* When core_advance is next due, if no event comes first. */
int64_t core_next_timer_us(const core *self);
/* After core_advance: no job runs, and none will start unless a client acts. */
bool core_is_idle(const core *self);
/* While paused, no job starts. */
void core_pause(core *self, bool paused);

/* Events may be fed in between two of these. */
bool core_next_effect(core *self, effect *next);
/* It rises with each change of a job, and that job's `revision` with it. */
uint64_t core_revision(const core *self);
size_t core_count_changed_jobs(const core *self);
job *core_next_changed_job(core *self);
step *core_next_changed_step(core *self);
node *core_next_changed_node(core *self);

/* A step's result that has come after its node was given up. The core has no record of that attempt
 * any more, so the driver amends the history, after it has stored the changed records. */
typedef struct {
	work_key key;
	const node *node;
	int wait_status;
	int64_t end_us;
	step_usage usage;
	job_state step_state;
	/* For the job, if it lived for this step. */
	job_state outcome;
	job_reason reason;
	char *explanation;
	bool drops_next_attempt; /* which is among the changed jobs, and is_void */
} late_result;

const GArray *core_late_results(const core *self);
void core_settle(core *self);

node *core_find_node(const core *self, const char *name);
/* By index, with vacant slots. */
const GPtrArray *core_nodes(const core *self);
/* Those that take no work, by index. */
const bitset *core_unusable_nodes(const core *self);
partition *core_find_partition(const core *self, const char *name);
const GPtrArray *core_partitions(const core *self);
/* Fails with ERROR_JOB_DONE for a job that has left the core, and ERROR_JOB_ID for none. */
job *core_find_job(const core *self, uint32_t id, GError **error);
/* A component of the heterogeneous job of which `member` is one. */
job *core_find_component(job *member, uint32_t offset, GError **error);
uint32_t core_next_job_id(const core *self);
/* By id. */
GHashTable *core_jobs(const core *self);
/* The jobs that hold nodes, as a set. */
GHashTable *core_active_jobs(const core *self);

/* ---- From clients ---- */

typedef struct {
	uint32_t uid, gid;
	job_owner owner;
	JobSpec *const *components; /* which have passed spec/validate.h */
	size_t component_count;
	const JobPrivate *origin; /* its request_id and hashes; may be NULL */
	GHashTable *history; /* a past_job for each id of a dependency that has left the core */
} submission;

/* Returns the leader. Refuses what could not run even on an empty cluster. */
job *core_submit(core *self, const submission *request, GError **error);
/* --immediate: a new job that cannot start at once is cancelled, and that is an error. */
bool core_insist(core *self, job *leader, GError **error);

typedef struct {
	const partition *partition;
	char *nodelist;
	uint32_t cpus;
} forecast_part;

/* When and where a job would start if it were submitted now, and every job used its whole time
 * limit. Gives a forecast_part for each component. */
GArray *core_forecast(core *self, const submission *request, int64_t *start_us, GError **error);

/* With `whole`, every component. A pending job is always cancelled whole. */
bool core_cancel(core *self, job *target, bool whole, uint32_t by_uid, GError **error);
bool core_hold(core *self, job *target, bool hold, bool by_admin, GError **error);
/* `target` may also be a job that has left the core, from core_restore_job. */
bool core_check_requeue(core *self, const job *target, bool by_admin, GError **error);
void core_requeue(core *self, job *target, bool hold);
bool core_signal(core *self, job *target, uint32_t signal, bool batch, bool steps, GError **error);
/* As in Slurm, a suspended job keeps all but its CPUs, and resumes even if they are in use. */
bool core_suspend(core *self, job *target, bool suspend, GError **error);

typedef struct {
	job *target;
	/* Whole ones: for the target, and for as many of the components behind it. The first's
	 * dependency counts unless it is NULL. */
	JobSpec *const *specs;
	size_t count;
	/* Where and for how long it runs count only with this. Of those, a job that runs takes only
	 * the time limit. */
	bool resolves;
	bool sets_hold, hold;
	bool by_admin; /* who may give a job an account or QOS that its user could not take */
	GHashTable *history;
} job_update;

/* Changes all components or none. */
bool core_update(core *self, const job_update *update, GError **error);

/* The client that owns a job gives it back, has died, or has come back after a restart. */
void core_finish(core *self, job *leader, int wait_status, bool withdraw);
void core_client_lost(core *self, job *leader);
void core_client_attached(core *self, job *leader);
/* The link to that client's host is lost. It has as long to come back as a node, and its grace. */
void core_client_away(core *self, job *leader);

typedef struct {
	job *job;
	const StepSpec *spec;
	const char *request_id; /* may be NULL */
} step_request;

/* Starts all parts or none, and gives the id of their group. Parts in different components of a job
 * have that id; those in the same one have the ids that follow it. A step that
 * must wait fails with ERROR_NODES_BUSY or ERROR_PORTS_BUSY: ask again after any event of its
 * job, and when one of the job's nodes has registered. */
bool core_create_step(core *self, const step_request *parts, size_t count, uint32_t *id,
		      GError **error);
void core_end_step(core *self, step *target, end_cause cause, uint32_t by_uid);
/* Whether this is the step of srun's own job, and the job goes back to the queue if that node
 * reports it as not started. Only the first node can tell that: the others are launched through it.
 */
bool core_step_puts_job_back(const step *target, const node *from);
void core_signal_step(core *self, step *target, uint32_t signal, bool task_only);

/* A NULL reason resumes. */
void core_drain(core *self, node *target, const char *reason, uint32_t by_uid);
/* Drains it, and ends its jobs as if it had failed. */
void core_take_down(core *self, node *target, const char *reason, uint32_t by_uid);

/* ---- From nodes and hooks. Reports about old attempts, and repeated ones, are harmless. ---- */

typedef struct {
	work_key key;
	int wait_status;
	end_cause cause;
	int64_t end_us;
	step_usage usage;
	const char *explanation;
} step_report;

typedef struct {
	node_size size;
	const char *epoch;
	const work_key *jobs, *running;
	const step_report *finished;
	size_t job_count, running_count, finished_count;
	const char *machine, *steps_dir, *fault; /* each may be NULL */
} node_report;

void core_node_registered(core *self, node *from, const node_report *report);
void core_node_lost(core *self, node *target);
/* It cannot launch, and takes no work until it says with NULL that it can. */
void core_node_fault(core *self, node *from, const char *fault);
/* It is lost, and has been for `silent_us` already. */
void core_node_silent(core *self, node *target, int64_t silent_us);
/* It is lost, and will not come back: its jobs are given up now. */
void core_node_expelled(core *self, node *target);
/* `failure` is NULL, or says how the hook failed. */
void core_node_ready(core *self, node *from, work_key key, const char *failure);
void core_node_released(core *self, node *from, work_key key, const char *failure);
void core_node_expired(core *self, node *from, work_key key, bool interrupted);
void core_step_ended(core *self, node *from, const step_report *report);
void core_controller_prolog_done(core *self, work_key key, const char *failure);
void core_controller_epilog_done(core *self, work_key key);
