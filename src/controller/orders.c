/* The core's orders, as messages to agents and as the controller's own hooks. An order to a node
 * that is down is dropped: the core gives it again when the node registers. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/records.h"
#include "node/launch/hook.h"
#include "node/launch/variables.h"
#include "wire/clocks.h"
#include "wire/frame.h"
#include "wire/schema.h"

static JobKey *job_key(work_key key, arena *pool)
{
	JobKey *made = message_new(pool, job_key);
	made->job = key.job;
	made->attempt = key.attempt;
	return made;
}

static StepKey *step_key(work_key key, arena *pool)
{
	StepKey *made = message_new(pool, step_key);
	made->job = key.job;
	made->attempt = key.attempt;
	made->step = key.step;
	return made;
}

static char **hook_variables(const controller *self, const effect *what, const char *context,
			     size_t *count, arena *pool)
{
	const JobRecord *record = records_job(self, what->job, pool);
	g_autoptr(environment) env = variables_for_hook(record, record->spec->user_name, context);
	environment_set(env, "SLURMD_NODENAME", what->node->name);
	const job_alloc *alloc = what->alloc;
	if (alloc && bitset_count(&alloc->held.gpus)) {
		g_autofree char *gpus = bitset_list(&alloc->held.gpus);
		environment_set(env, "SLURM_JOB_GPUS", gpus);
		environment_set(env, "CUDA_VISIBLE_DEVICES", gpus);
	}
	char *const *variables = environment_strv(env);
	*count = g_strv_length((char **)variables);
	char **copy = arena_array(pool, char *, *count);
	for (size_t i = 0; i < *count; i++)
		copy[i] = arena_strdup(pool, variables[i]);
	return copy;
}

static GBytes *batch_launch(const controller *self, const step *batch, arena *pool)
{
	LaunchPart *part = message_new(pool, launch_part);
	part->granted = records_step_part(self, batch, pool);
	part->tasks = part->granted->job->spec->batch;
	part->n_task_nodes = 1;
	part->task_nodes = &(uint32_t){ 0 };
	Launch launch = { MESSAGE_OF(launch), .n_parts = 1, .parts = &part, .tree_width = 1 };
	if (batch->job->het_size)
		launch.components =
			records_components(self, batch->job, pool, &launch.n_components);
	part->granted->spread =
		routes_spread(self, launch.components ? launch.components : &part->granted->job,
			      MAX(launch.n_components, 1), pool);
	return frame_encode(MESSAGE(LAUNCH, launch, &launch));
}

static Grant *grant_of(const controller *self, const effect *what, arena *pool)
{
	Grant *grant = message_new(pool, grant);
	grant->key = step_key(what->key, pool);
	grant->access = routes_access(self, what->key, pool);
	grant->uid = what->job->uid;
	grant->gid = what->job->gid;
	if (self->config->sharing.shared) {
		const JobSpec *spec = what->job->spec;
		grant->groups = spec->groups;
		grant->n_groups = spec->n_groups;
	}
	grant->deadline_us = step_deadline_us(what->step);
	const job_alloc *of = what->alloc;
	grant->job_alloc = records_alloc(of->node, &of->held, of->tasks, pool);
	FOR_POINTERS (const step_alloc *, own, of->steps) {
		if (own->step == what->step)
			grant->alloc = records_alloc(of->node, &own->held, own->tasks, pool);
	}
	if (what->step->id == STEP_BATCH) {
		g_autoptr(GBytes) launch = batch_launch(self, what->step, pool);
		ProtobufCBinaryData bytes = message_bytes(launch);
		bytes.data = arena_copy(pool, bytes.data, bytes.len);
		message_set(grant, launch, bytes);
	}
	return grant;
}

static char *find_unknown(const char *schema, const Message *order, arena *pool)
{
	const Grant *grant =
		order->body_case == MESSAGE__BODY_GRANT ? order->grant : order->allocate->batch;
	char *unknown = schema_find_unknown(
		schema, order->body_case == MESSAGE__BODY_GRANT ? (void *)grant : order->allocate);
	if (unknown || !grant || !grant->has_launch)
		return unknown;
	return schema_find_unknown(
		schema, frame_decode(pool, grant->launch.data, grant->launch.len, NULL)->launch);
}

/* Work that an agent of another build would not wholly understand is not sent to it. It fails as
 * any launch does that the node is to blame for, until another agent registers. */
static bool withhold(controller *self, const effect *what, const Message *order, arena *pool)
{
	const char *schema = self->agents[what->node->index].schema;
	bool starts_work = schema && (what->step ? !what->runs : !what->alloc->ready);
	g_autofree char *unknown = starts_work ? find_unknown(schema, order, pool) : NULL;
	if (!unknown)
		return false;
	g_autoptr(GError) why = NULL;
	schema_refuse("its agent", unknown, &why);
	log_error("node %s cannot launch: %s", what->node->name, why->message);
	core_node_fault(self->core, what->node, why->message);
	if (what->step)
		core_step_ended(self->core, what->node,
				&(step_report){ what->key, .cause = CAUSE_NOT_STARTED,
						.end_us = clock_now_us(),
						.explanation = why->message });
	else
		core_node_ready(self->core, what->node, what->key, why->message);
	return true;
}

static void send_with_grant(peer *agent, const effect *what, const Message *message, arena *pool)
{
	if (withhold(agent->controller, what, message, pool))
		return;
	Message stamped = clocks_stamp(message);
	if (what->step && what->step->id == STEP_BATCH)
		turn_send_with_files(agent, &stamped, what->job->files);
	else
		turn_send(agent, &stamped);
}

/* The nodes of the same host on which an earlier attempt may still run. */
static void name_given_up(const controller *self, const node *target, Allocate *order, arena *pool)
{
	const bitset *unusable = core_unusable_nodes(self->core);
	order->given_up = arena_array(pool, GivenUpNode *, bitset_count(unusable));
	for (int at = -1; (at = bitset_next(unusable, at + 1)) >= 0;) {
		const node *other = core_nodes(self->core)->pdata[at];
		if (other == target || (other->up && !other->stale->len) || !other->steps_dir ||
		    g_strcmp0(other->machine, target->machine))
			continue;
		GivenUpNode *named = order->given_up[order->n_given_up++] =
			message_new(pool, given_up_node);
		named->steps_dir = other->steps_dir;
		message_set(named, has_agent, other->up);
	}
}

static void allocate(controller *self, peer *agent, const effect *what, arena *pool)
{
	const job_alloc *alloc = what->alloc;
	Allocate order = ALLOCATE__INIT;
	order.key = job_key(what->key, pool);
	order.deadline_us = job_deadline_us(what->job);
	order.alloc = records_alloc(alloc->node, &alloc->held, alloc->tasks, pool);
	message_set(&order, exclusive, what->job->spec->shape->exclusive);
	order.has_suspended = order.suspended = what->job->suspended_since_us != 0;
	order.prolog_done = alloc->ready || !config_may_have_prolog(self->config);
	if (!order.prolog_done)
		order.hook_environment = hook_variables(self, what, "prolog_slurmd",
							&order.n_hook_environment, pool);
	if (what->job->attempt > what->job->failed_launches)
		name_given_up(self, what->node, &order, pool);
	if (what->step)
		order.batch = grant_of(self, what, pool);
	send_with_grant(agent, what, MESSAGE(ALLOCATE, allocate, &order), pool);
}

static void grant(controller *self, peer *agent, const effect *what, arena *pool)
{
	send_with_grant(agent, what, MESSAGE(GRANT, grant, grant_of(self, what, pool)), pool);
}

static void signal_step(controller *self, peer *agent, const effect *what, arena *pool)
{
	SignalStep order = { MESSAGE_OF(signal_step), .key = step_key(what->key, pool),
			     .signal = what->signal, .task_only = what->task_only };
	turn_send(agent, MESSAGE(SIGNAL_STEP, signal_step, &order));
}

static void end_step(controller *self, peer *agent, const effect *what, arena *pool)
{
	EndStep order = { MESSAGE_OF(end_step), .key = step_key(what->key, pool),
			  .cause = what->step->told };
	turn_send(agent, MESSAGE(END_STEP, end_step, &order));
}

static void release(controller *self, peer *agent, const effect *what, arena *pool)
{
	Release order = { MESSAGE_OF(release), .key = job_key(what->key, pool),
			  .cause = what->job ? what->job->cause : CAUSE_NODE_FAILURE };
	if (what->job && config_may_have_epilog(self->config) && what->job->allocated)
		order.hook_environment = hook_variables(self, what, "epilog_slurmd",
							&order.n_hook_environment, pool);
	turn_send(agent, MESSAGE(RELEASE, release, &order));
}

static void forget(controller *self, peer *agent, const effect *what, arena *pool)
{
	turn_send(agent, MESSAGE(FORGET, forget, step_key(what->key, pool)));
}

static void disconnect(controller *self, peer *agent, const effect *what, arena *pool)
{
	peer_drop(agent);
}

typedef struct {
	controller *controller;
	work_key key;
	bool is_prolog;
	environment *env;
	bool has_waited;
} own_hook;

static void on_hook_done(void *context, const char *failure)
{
	g_autofree own_hook *hook = context;
	core *state = hook->controller->core;
	if (failure)
		log_error("%s of job %u %s",
			  hook->is_prolog ? "PrologSlurmctld" : "EpilogSlurmctld", hook->key.job,
			  failure);
	turn_update_time(hook->controller);
	if (hook->is_prolog)
		core_controller_prolog_done(state, hook->key, failure);
	else
		core_controller_epilog_done(state, hook->key);
}

static bool retries_hook(void *context, const char *shortage)
{
	own_hook *hook = context;
	if (shortage && !hook->has_waited)
		log_error("job %u waits: %s", hook->key.job, shortage);
	hook->has_waited = true;
	return shortage != NULL;
}

static void start_hook(void *context, bool committed)
{
	own_hook *hook = context;
	g_autoptr(environment) env = hook->env;
	const controller *self = hook->controller;
	const config *settings = self->config;
	const char *path =
		hook->is_prolog ? settings->controller_prolog : settings->controller_epilog;
	/* A reconfigure in the same turn may have taken the hook away. */
	if (committed && !path)
		on_hook_done(hook, NULL);
	else if (committed)
		hook_run(self->loop, path, env, self->dir, settings->hook_timeout_s, retries_hook,
			 on_hook_done, hook);
	else
		g_free(hook);
}

static void run_own_hook(controller *self, const effect *what, arena *pool)
{
	own_hook *hook = NEW(own_hook, self, what->key, what->kind == EFFECT_RUN_PROLOG);
	const JobRecord *record = records_job(self, what->job, pool);
	hook->env = variables_for_hook(record, record->spec->user_name,
				       hook->is_prolog ? "prolog_slurmctld" : "epilog_slurmctld");
	turn_defer(self, start_hook, hook);
}

void orders_carry_out(controller *self, const effect *what)
{
	static void (*const senders[])(controller *, peer *, const effect *, arena *) = {
		[EFFECT_ALLOCATE] = allocate,       [EFFECT_GRANT] = grant,
		[EFFECT_SIGNAL_STEP] = signal_step, [EFFECT_END_STEP] = end_step,
		[EFFECT_RELEASE] = release,         [EFFECT_FORGET] = forget,
		[EFFECT_DISCONNECT] = disconnect,
	};
	g_autoptr(arena) pool = arena_new();
	if (!what->node) {
		run_own_hook(self, what, pool);
		return;
	}
	peer *agent = self->agents[what->node->index].peer;
	if (agent)
		senders[what->kind](self, agent, what, pool);
}
