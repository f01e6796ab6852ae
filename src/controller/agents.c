/* What agents report. An agent registers after any restart, its own or the controller's, and says
 * what runs and what has ended. core_node_registered (core/node/node.c) reconciles that with the
 * jobs. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/rpc/rpc.h"
#include "core/resource/gpus.h"
#include "node/launch/usage.h"
#include "wire/schema.h"

static work_key job_key(const JobKey *key)
{
	return (work_key){ key->job, key->attempt };
}

static work_key step_key(const StepKey *key)
{
	return (work_key){ key->job, key->attempt, key->step };
}

static step_report report_of(const StepResult *result)
{
	return (step_report){ step_key(result->key),
			      result->wait_status,
			      result->cause,
			      result->end_us,
			      usage_from_message(result->usage),
			      result->explanation };
}

static node_report node_report_of(const Register *said, arena *pool)
{
	work_key *jobs = arena_array(pool, work_key, said->n_jobs);
	for (size_t i = 0; i < said->n_jobs; i++)
		jobs[i] = job_key(said->jobs[i]);
	work_key *running = arena_array(pool, work_key, said->n_running);
	for (size_t i = 0; i < said->n_running; i++)
		running[i] = step_key(said->running[i]);
	step_report *finished = arena_array(pool, step_report, said->n_finished);
	for (size_t i = 0; i < said->n_finished; i++)
		finished[i] = report_of(said->finished[i]);
	node_size size = { said->cpus, said->sockets, said->threads_per_core,
			   .memory_mb = said->memory_mb };
	gpus_set(&size, said->gres);
	return (node_report){
		.size = size,
		.epoch = said->epoch,
		.jobs = jobs,
		.running = running,
		.finished = finished,
		.job_count = said->n_jobs,
		.running_count = said->n_running,
		.finished_count = said->n_finished,
		.machine = said->location->machine,
		.steps_dir = said->steps_dir,
		.fault = said->fault,
	};
}

static void retry_steps_on(controller *self, const node *where)
{
	FOR_POINTERS (const job_alloc *, alloc, where->allocs) {
		step_retry_waiting(self, client_events_watchers(self, alloc->job->leader->id));
	}
}

static GArray *gpus_of(const Register *said)
{
	GArray *gpus = g_array_new(FALSE, FALSE, sizeof(Gpu));
	for (size_t i = 0; i < MIN(said->n_gpus, NODE_MAX_GPUS); i++) {
		Gpu each = { MESSAGE_OF(gpu), .vendor = said->gpus[i]->vendor,
			     .number = said->gpus[i]->number };
		g_array_append_val(gpus, each);
	}
	return gpus;
}

static const char *schema_of(const Register *said)
{
	if (!said->schema)
		return schema_of_20dd152;
	return g_str_equal(said->schema, schema_of_work()) ? NULL : g_intern_string(said->schema);
}

static void forget_agent(agent_state *state_of_agent)
{
	g_free(state_of_agent->host);
	g_free(state_of_agent->address);
	*state_of_agent = (agent_state){ 0 };
}

void agents_follow_nodes(controller *self, bool is_rebuilt)
{
	for (; is_rebuilt && self->agent_slots; self->agent_slots--)
		forget_agent(&self->agents[self->agent_slots - 1]);
	const GPtrArray *nodes = core_nodes(self->core);
	if (nodes->len > self->agent_slots)
		self->agents = g_renew(agent_state, self->agents, nodes->len);
	for (; self->agent_slots < nodes->len; self->agent_slots++)
		self->agents[self->agent_slots] = (agent_state){ 0 };
	for (guint i = 0; i < nodes->len; i++) {
		const node *each = nodes->pdata[i];
		const node_config *declared = config_find_node(self->config, each->name);
		self->agents[i].is_local = declared && !declared->remote;
	}
	restart_review(self);
}

void agent_dismiss(controller *self, const node *target)
{
	g_autoptr(GError) why = NULL;
	fail(&why, ERROR_NODE_NAME, "the cluster no longer has node %s on this host", target->name);
	if (self->agents[target->index].peer)
		peer_dismiss(self->agents[target->index].peer, why);
	forget_agent(&self->agents[target->index]);
	g_hash_table_remove(self->network->places, target->name);
}

bool agent_register(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	const Register *said = request->register_node;
	node *target = core_find_node(self->core, said->node);
	if (from->node && from->node != target)
		return fail(error, ERROR_DENIED, "this link may not speak for node %s", said->node);
	if (!target)
		return fail(error, ERROR_NODE_NAME, "the controller knows no node '%s'",
			    said->node);
	if (said->cpus < 1 || said->cpus > NODE_MAX_CPUS)
		return fail(error, ERROR_INVALID, "a node has 1 to %u CPUs", NODE_MAX_CPUS);
	if (!said->location)
		return fail(error, ERROR_PROTOCOL, "the agent does not say where it is");
	if (!network_admit_agent(from, said, error))
		return false;

	/* An agent registers again on its link when a new config has changed its hardware. */
	agent_state *state_of_agent = &self->agents[target->index];
	if (!from->node) {
		if (state_of_agent->peer)
			peer_drop(state_of_agent->peer);
		forget_agent(state_of_agent);
		*state_of_agent = (agent_state){
			from,           g_strdup(said->host),      g_strdup(said->address),
			clock_now_us(), .schema = schema_of(said), .is_local = !from->far
		};
		self->agent_count++;
		from->role = ROLE_AGENT;
		from->node = target;
		log_info("node %s is up", target->name);
	}
	g_clear_pointer(&state_of_agent->gpus, g_array_unref);
	state_of_agent->gpus = gpus_of(said);

	g_autoptr(arena) pool = arena_new();
	node_report report = node_report_of(said, pool);
	core_node_registered(self->core, target, &report);
	retry_steps_on(self, target);
	restart_agent_came(self);
	return true;
}

void agent_left(peer *who)
{
	if (!who->node)
		return;
	agent_state *state_of_agent = &who->controller->agents[who->node->index];
	state_of_agent->peer = NULL;
	g_clear_pointer(&state_of_agent->gpus, g_array_unref);
	who->controller->agent_count--;
	meters_agent_left(who);
	who->node = NULL;
	restart_review(who->controller);
}

bool agent_fault(peer *from, Message *request, GError **error)
{
	const char *fault = *request->node_fault ? request->node_fault : NULL;
	if (fault)
		log_error("node %s cannot launch: %s", from->node->name, fault);
	else
		log_info("node %s can launch again", from->node->name);
	core_node_fault(from->controller->core, from->node, fault);
	return true;
}

bool agent_step_delayed(peer *from, Message *request, GError **error)
{
	const StepKey *key = request->step_delayed->key;
	const job *owner = core_find_job(from->controller->core, key->job, NULL);
	const step *part =
		owner && owner->attempt == key->attempt ? job_find_step(owner, key->step) : NULL;
	/* The order is in no record. The agent obeys it only if the step has still not started, and
	 * without it the step waits. */
	if (part && owner->next_step == 1 && core_step_puts_job_back(part, from->node)) {
		EndStep order = { MESSAGE_OF(end_step), .key = request->step_delayed->key,
				  .cause = CAUSE_NOT_STARTED,
				  .explanation = request->step_delayed->text };
		turn_send(from, MESSAGE(END_STEP, end_step, &order));
		return true;
	}
	const GPtrArray *watchers =
		part ? client_events_watchers(from->controller, owner->leader->id) : NULL;
	g_autofree char *text =
		g_strdup_printf("StepId=%u.%u waits until %s can launch it: %s", key->job,
				key->step, from->node->name, request->step_delayed->text);
	Notice notice = { MESSAGE_OF(notice), .text = text };
	for (guint i = 0; watchers && i < watchers->len; i++) {
		peer *each = watchers->pdata[i];
		if (each->owns_step && each->step == part->group)
			turn_send(each, MESSAGE(NOTICE, notice, &notice));
	}
	return true;
}

bool agent_ready(peer *from, Message *request, GError **error)
{
	core_node_ready(from->controller->core, from->node, job_key(request->ready->key),
			request->ready->failure);
	return true;
}

bool agent_released(peer *from, Message *request, GError **error)
{
	core_node_released(from->controller->core, from->node, job_key(request->released->key),
			   request->released->failure);
	return true;
}

bool agent_step_result(peer *from, Message *request, GError **error)
{
	step_report report = report_of(request->step_result);
	core_step_ended(from->controller->core, from->node, &report);
	return true;
}

bool agent_expired(peer *from, Message *request, GError **error)
{
	core_node_expired(from->controller->core, from->node, job_key(request->expired->key),
			  request->expired->interrupted);
	return true;
}
