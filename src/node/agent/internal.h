/* What the agent's files share. */
#pragma once

#include "base/environment.h"
#include "base/loop.h"
#include "config/config.h"
#include "core/states.h"
#include "node/launch/spawn.h"
#include "wire/link.h"
#include "wire/listener.h"
#include "wire/message.h"
#include "wire/reach.h"

/* hardware.c */

typedef struct {
	uint32_t cpus, sockets, threads_per_core;
	uint64_t memory_mb;
	/* Its CPUs are declared, made up by hwloc, or shared with other nodes, so they are not the
	 * host's own. */
	bool is_virtual;
	/* The kernel's numbers of the CPUs that the agent may use, core by core. */
	uint32_t *host_cpus;
	uint32_t host_cpu_count;
	Topology *topology;  /* the node's, which is all that binding needs to know */
	char *topology_path; /* NULL if it could not be written */
	Gpu **gpus;
	size_t gpu_count;
	char *gres; /* the same, as a list (base/gres.h) */
} hardware;

/* Leaves the host's topology in `folder`, so that no step has to discover it again. */
bool hardware_discover(hardware *found, const config *settings, const node_config *node,
		       const char *folder, GError **error);
void hardware_clear(hardware *found);

/* A node's GPUs: those that the config declares, or else those that the host has. */

/* Fills in the GPUs of `found`, whose topology is known. It may wait for a driver. */
void gpus_discover(hardware *found, const config *settings, const node_config *node);

/* The agent's state, and the rest by the file that has it. */

typedef struct agent agent;
typedef struct containment containment;
typedef struct earlier_attempt earlier_attempt;
typedef struct health health;
typedef struct spawner spawner;

/* A job that holds a part of this node. */
typedef struct {
	agent *agent;
	JobKey key;
	GPtrArray *steps; /* node_step, until the controller says to forget them */
	loop_timer *limit;
	uint64_t end_event;       /* the order that told the meter of its end, or 0 */
	uint64_t memory_mb;       /* its limit here, or 0 */
	loop_timer *memory_check; /* NULL while no step needs it */
	bool suspended;
	earlier_attempt *earlier; /* NULL unless one still runs on this host */

	bool in_hook;
	bool ready; /* the prolog has run, or has failed with `failure` */
	char *failure;
	bool expired, interrupted;
	bool releasing; /* the controller has asked for it */
	end_cause cause;
	GStrv epilog_environment; /* until the epilog is run */
	char *epilog_failure;
	bool released; /* the controller has been told */
} node_job;

typedef enum {
	STEP_GRANTED, /* it waits for its dial, for the prolog, or for the node to be able to launch
		       */
	STEP_RUNNING,
	STEP_FINISHED,
} step_phase;

typedef struct {
	node_job *job;
	StepKey key;
	char *record; /* the path of its spool file */
	step_phase phase;
	uint32_t uid;
	arena *pool;  /* holds the grant, and later the result */
	Grant *grant; /* until its start is certain; a batch step's only until it is spawned */
	int parent_socket;
	bool is_delayed;     /* the controller has been told so */
	bool gives_up;       /* a launch that fails ends it, as it ends a batch step */
	loop_watch *control; /* NULL for a shepherd that cannot be reached */
	loop_timer *look;    /* whether the shepherd has started, or without `control` has ended */
	pid_t shepherd;      /* 0 until it has been looked up */
	char *group;         /* its cgroup, or NULL */
	uint64_t memory_mb;  /* a limit of its own, or 0 */
	loop_timer *timer;   /* for what is next: the grant's expiry, the time limit, or SIGKILL */
	end_cause told;
	StepResult *result;
} node_step;

struct agent {
	uv_loop_t *loop;
	const char *dir;
	int lock;
	config *config;
	const node_config *node;
	char *registered_hardware; /* it registers again when a new config changes that */
	hardware hardware;
	char *run_dir, *steps_dir, *scripts_dir, *address, *epoch;

	struct network *network; /* see network.h */
	wire_link *controller;
	GBytes *kept_script;     /* see Grant.keeps_script */
	bool answered;           /* on this link; a dying controller still takes a connection */
	bool has_old_controller; /* which would refuse a report of a fault, and fail the jobs */
	loop_timer *redial;
	uint64_t pause_ms;

	struct meter_client *meter;
	containment *containment;
	spawner *spawner;
	health *health;
	GHashTable *jobs; /* from a JobKey to its node_job */
	GQueue dials;     /* that have not been handed over */
	GError *fatal;
	bool restarts; /* when its loop has stopped */
};

/* agent.c: reads the config again, and keeps the old one if the new is of no use. */
void agent_reload(agent *self);
/* If its sockets have been cleaned away, it makes their folder again and restarts. */
bool agent_check_sockets(agent *self, GError **error);

/* health.c */
void health_start(agent *self);
/* Why the node is out of service, or NULL. */
const char *health_fault(const agent *self);
void health_fail(agent *self, const char *fault);
/* Takes the node out of service if the agent could not prepare a launch now. Returns whether it is
 * in service. */
bool health_check(agent *self);
/* The same, at next to no cost while the disks have room. */
void health_check_quickly(agent *self);
/* `fault` is NULL if the spawner has passed spawner_check. */
void health_spawner_said(agent *self, const char *fault);
void health_step_ran(agent *self);

/* controller_link.c: the link to the controller. What is sent while it is down is dropped, because
 * registering tells all of it again. */
void controller_link_start(agent *self);
void controller_link_send(agent *self, const Message *message);

/* jobs.c */
GHashTable *jobs_new_table(void);
node_job *jobs_find(const agent *self, uint32_t id, uint32_t attempt);
node_job *jobs_ensure(agent *self, uint32_t id, uint32_t attempt);
bool jobs_have_live_steps(const agent *self);
void jobs_allocate(agent *self, const Allocate *order);
void jobs_release(agent *self, const Release *order);
/* Takes the next step towards release, if one is due. May free the job. */
void jobs_review(node_job *job);

/* steps.c */
node_step *steps_find(const agent *self, const StepKey *key);
void steps_recover(agent *self);
void steps_grant(agent *self, const Grant *grant);
void steps_start_if_ready(node_step *step);
/* Tries the steps that wait for the node to be able to launch. */
void steps_start_waiting(agent *self);
/* Returns whether the job has a batch step that has not started, and now never will. */
bool steps_put_back_script(node_job *job);
/* At the job's time limit: step 0 ends as not started, if this node has failed to launch it. */
void steps_put_back_first(node_job *job);
void steps_renew_grant(node_step *step);
/* Leaves calling jobs_review to the caller. */
void steps_end(node_step *step, end_cause cause);
/* `figures` are for the user: "BYTES > LIMIT". */
void steps_end_for_memory(node_step *step, const char *figures);
void steps_end_by_key(agent *self, const EndStep *order);
void steps_forget(agent *self, const StepKey *key);
/* Has a running step stand still or go on, as its job does. */
void steps_follow_job(node_step *step);
void steps_measure(agent *self, const Measure *question);
void dials_accept(void *self, int socket);

/* containment.c: the method in force, and any cgroups. It starts before steps are recovered. */
bool containment_start(agent *owner, GError **error);
/* Steps that are running keep the method that they have. */
void containment_reload(agent *owner);
/* Leaves what jobs still need. */
void containment_stop(agent *owner);
/* These two set the step's group: the first from its grant, the second for a recovered one. */
bool containment_add_step(node_step *step, GError **error);
void containment_find_step(node_step *step);
/* Whether a group can be made for a job. */
bool containment_check(const agent *owner, GError **error);
/* These kill what is left there. */
void containment_remove_step(node_step *step);
void containment_remove_job(const node_job *job);
/* From now on the step is checked against its limits, if that is not the kernel's job. */
void memory_watch(node_step *step);

/* shepherds.c: a step's files and its shepherd. */
/* `on_message` is called when shepherd_receive has something to say. */
bool shepherd_start(node_step *step, loop_callback *on_message, GError **error);
/* Whether the files of a step can be made. */
bool shepherd_check_files(const agent *self, GError **error);
/* For a step that an earlier agent started. False if its shepherd has ended or cannot be reached.
 */
bool shepherd_reconnect(node_step *step, loop_callback *on_message);
/* False if the shepherd has gone. Otherwise *message may still be NULL. */
bool shepherd_receive(const node_step *step, arena *pool, Message **message);
/* Not above 0 until it has started. */
pid_t shepherd_pid(node_step *step);
/* `fd` may be -1. */
void shepherd_send(const node_step *step, const Message *message, int fd);
/* Where its CPU time can be read (node/contain/method.h). */
char *shepherd_cpu_path(const node_step *step);
void shepherd_kill(const node_step *step);
bool shepherd_lives(const node_step *step);
/* After the shepherd has gone: its result, if it left one. Kills what it left otherwise, unless
 * its record cannot be read now, which is an error. */
StepResult *shepherd_collect(node_step *step, bool *started, GError **error);
void shepherd_remove_working_files(const node_step *step);
bool shepherd_parse_name(const char *name, StepKey *key);
/* A variable of the step's processes. The random name in its node's epoch makes it unique. */
char *shepherd_marker(const char *folder_name, const StepKey *key);

/* The spawner, which forks them. */
#define SPAWNER_HUNG "its spawner did not answer"
/* Starts one, unless one runs. */
bool spawner_ensure(agent *owner, GError **error);
/* Asks whether it could fork a shepherd and a task. health_spawner_said gets the answer. */
bool spawner_check(agent *owner, GError **error);
/* After so long without an answer or a shepherd, it counts as hung. */
uint64_t spawner_timeout_ms(const agent *self);
void spawner_kill_hung(agent *owner);

/* meter.c: the agent's side of its meter. None of these waits for it. */

/* How long a job's release, or the controller's question, is held up by a meter that is late. */
#define METER_TIMEOUT_US (2 * SECOND_US)

/* Before steps are recovered. A meter that cannot start is tried again. */
void meter_start(agent *self);
void meter_stop(agent *self);
/* After the config has been read again. */
void meter_reconfigured(agent *self);
/* After each Register. */
void meter_registered(agent *self);
/* Takes the controller's energy_committed and energy_flush. */
void meter_order(agent *self, const Message *order);

/* Has the meter read, unless it just did, and then hands the question to steps_measure. */
void meter_measure(agent *self, const Measure *question);
/* What a running step has used on this node, up to the last sample. False if that is unknown. */
bool meter_step_energy(const node_step *step, uint64_t *energy_uj);

/* Tells the meter when a job or a step begins and ends on this node, and what it holds. */

void job_events_job_began(node_job *job, const Allocate *order);
/* Whether the job's last batch has gone out, or is no longer waited for. If not, jobs_review is
 * called when it has. */
bool job_events_job_ended(node_job *job);
/* While the step still has its grant. */
void job_events_step_began(node_step *step);
/* Once it has its result. */
void job_events_step_ended(node_step *step);

/* network.c: the agent's side of a cluster of several hosts. */

struct network {
	arena *pool;
	Invitation *invitation; /* NULL on the controller's host */
	char *instance;
	char *last_logged_failure; /* what the log has said of the controller's absence */
	listener *relay;           /* for commands */

	listener *tls_listener; /* for dials over TLS */
	char *tls_host;
	NodeLocation location;
};

bool network_prepare(agent *self, GError **error);
/* Takes dials over TLS at `host` from now on. */
bool network_listen(agent *self, const char *host, GError **error);
/* Whether the folder is that of a login node, whose agent only relays commands. */
bool network_is_login(const char *dir);
bool network_run_login(agent *self, const char *name, GError **error);
/* Keeps the controller's config, and goes by it from now on. */
void network_take_welcome(agent *self, const Welcome *welcome);

/* On a joined host, the socket at which commands expect the controller. */
bool relay_start(agent *self, GError **error);

/* users.c */

/* Checks that this process can serve the config, and opens the node's run folder to its users. */
bool users_prepare(agent *self, GError **error);
/* Whether this node runs a step as that user. */
bool users_admit(const agent *self, const Grant *grant, GError **error);
/* Makes the step's scratch folder, and gives that, its script (or NULL) and its record to its user.
 * The record stays out of reach, in a private folder; its owner is a note for the next agent. */
bool users_hand_over_files(const node_step *step, int record, const char *scratch,
			   const char *script, GError **error);
uint32_t users_owner_of_record(const agent *self, const char *path);
/* Removes a scratch folder. What a user has left there takes none of the loop's time. */
void users_remove_scratch(const agent *self, const char *path);

/* The agent's environment, less what users must not inherit from root's shell. */
environment *users_spawner_environment(const agent *self);
/* The controller's variables for a hook, less any that would steer the program itself. */
environment *users_hook_environment(const agent *self, char *const *variables);
