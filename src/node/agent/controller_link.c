/* The link to the controller: dialling it, registering, and dispatching its orders.
 *
 * Messages are not queued or acknowledged. Each new link begins with a registration that lists
 * every job, running step and uncommitted result on the node, and the controller then repeats the
 * orders that still stand. So every handler must accept an order twice. */
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "config/folder.h"
#include "node/agent/internal.h"
#include "wire/clocks.h"
#include "wire/schema.h"
#include "wire/socket.h"
#include "wire/tcp.h"

#define FIRST_PAUSE_MS 2
#define LONGEST_PAUSE_MS 250
#define LONGEST_REMOTE_PAUSE_MS 2000
#define REFUSED_PAUSE_MS 10000

void controller_link_send(agent *self, const Message *message)
{
	Message stamped = clocks_stamp(message);
	link_send(self->controller, &stamped);
}

static void pass_to_shepherd(const agent *self, const StepKey *key, const Message *order)
{
	const node_step *step = steps_find(self, key);
	if (step && step->phase == STEP_RUNNING)
		shepherd_send(step, order, -1);
}

static void on_broken(void *context, const GError *why)
{
	agent *self = context;
	log_info("lost the controller: %s", why->message);
	g_clear_pointer(&self->controller, link_abort);
	g_clear_pointer(&self->kept_script, g_bytes_unref);
	self->answered = false;
	self->pause_ms = FIRST_PAUSE_MS;
	loop_timer_after(self->redial, self->pause_ms);
}

static void stop_with(agent *self, const GError *why)
{
	if (!self->fatal)
		self->fatal = g_error_copy(why);
	uv_stop(self->loop);
}

/* A host that has been put out has had its jobs given up, and no agent will come to end them. */
static void end_all_steps(const agent *self)
{
	g_autoptr(GList) jobs = g_hash_table_get_values(self->jobs);
	FOR_LIST (const node_job *, job, jobs) {
		for (guint i = 0; i < job->steps->len; i++)
			steps_end(job->steps->pdata[i], CAUSE_NODE_FAILURE);
	}
}

static void on_refused(agent *self, const Failure *failure)
{
	/* A controller that has no room for the registration hangs up, and is called again. */
	if (failure->code == ERROR_FULL)
		return;
	g_autoptr(GError) why = NULL;
	failure_to_error(failure, &why);
	if (why->code == ERROR_DENIED && self->network->invitation)
		end_all_steps(self);
	stop_with(self, why);
}

/* Makes a grant, which may be NULL, one that has its own script. */
static void resolve_script(agent *self, Grant *grant)
{
	if (!grant || !grant->keeps_script)
		return;
	grant->has_keeps_script = grant->keeps_script = false;
	if (grant->has_script) {
		g_clear_pointer(&self->kept_script, g_bytes_unref);
		self->kept_script = g_bytes_new(grant->script.data, grant->script.len);
	} else if (self->kept_script) {
		message_set(grant, script, message_bytes(self->kept_script));
	}
}

/* All that decides what the controller takes the node to have. */
static char *describe_hardware(const agent *self)
{
	const hardware *own = &self->hardware;
	g_autofree char *declared = config_describe_hardware(self->node);
	return g_strdup_printf("%s %u %u %u %" PRIu64 " %s", declared, own->cpus, own->sockets,
			       own->threads_per_core, own->memory_mb, own->gres ? own->gres : "");
}

static void register_node(agent *self);

static void reload(agent *self)
{
	agent_reload(self);
	g_autofree char *now = describe_hardware(self);
	if (strcmp(now, self->registered_hardware))
		register_node(self);
}

static void on_received(void *context, Message *order)
{
	agent *self = context;
	clocks_translate(order);
	/* These say nothing of whether the controller has taken the registration. */
	if (order->body_case == MESSAGE__BODY_HEARTBEAT) {
		controller_link_send(self, order);
		if (self->node)
			agent_check_sockets(self, NULL);
		return;
	}
	if (order->body_case == MESSAGE__BODY_WELCOME) {
		network_take_welcome(self, order->welcome);
		return;
	}
	self->answered = true;
	switch (order->body_case) {
	case MESSAGE__BODY_ALLOCATE:
		resolve_script(self, order->allocate->batch);
		jobs_allocate(self, order->allocate);
		break;
	case MESSAGE__BODY_GRANT:
		resolve_script(self, order->grant);
		steps_grant(self, order->grant);
		break;
	case MESSAGE__BODY_RELEASE:
		jobs_release(self, order->release);
		break;
	case MESSAGE__BODY_SIGNAL_STEP:
		pass_to_shepherd(self, order->signal_step->key, order);
		break;
	case MESSAGE__BODY_NOTIFY_STEP:
		pass_to_shepherd(self, order->notify_step->key, order);
		break;
	case MESSAGE__BODY_END_STEP:
		steps_end_by_key(self, order->end_step);
		break;
	case MESSAGE__BODY_MEASURE:
		meter_measure(self, order->measure);
		break;
	case MESSAGE__BODY_RELOAD_CONFIG:
		reload(self);
		break;
	case MESSAGE__BODY_FORGET:
		steps_forget(self, order->forget);
		break;
	case MESSAGE__BODY_ENERGY_COMMITTED:
	case MESSAGE__BODY_ENERGY_FLUSH:
		meter_order(self, order);
		break;
	case MESSAGE__BODY_FAILURE:
		on_refused(self, order->failure);
		break;
	default:
		log_error("ignored an order of the kind '%s'", message_kind(order));
	}
}

static void register_node(agent *self)
{
	g_autoptr(GPtrArray) jobs = g_ptr_array_new();
	g_autoptr(GPtrArray) running = g_ptr_array_new();
	g_autoptr(GPtrArray) finished = g_ptr_array_new();
	g_autoptr(GList) all = g_hash_table_get_values(self->jobs);
	FOR_LIST (node_job *, job, all) {
		if (!job->released)
			g_ptr_array_add(jobs, &job->key);
		FOR_POINTERS (node_step *, step, job->steps) {
			if (step->phase == STEP_FINISHED)
				g_ptr_array_add(finished, step->result);
			else
				g_ptr_array_add(running, &step->key);
			steps_renew_grant(step);
		}
	}
	Register report = REGISTER__INIT;
	report.node = self->node->name;
	report.host = (char *)g_get_host_name();
	report.address = self->address;
	report.location = &self->network->location;
	report.epoch = self->epoch;
	report.steps_dir = self->steps_dir;
	report.fault = (char *)health_fault(self);
	report.cpus = self->hardware.cpus;
	report.sockets = self->hardware.sockets;
	report.threads_per_core = self->hardware.threads_per_core;
	report.memory_mb = self->hardware.memory_mb;
	report.gres = self->hardware.gres;
	report.gpus = self->hardware.gpus;
	report.n_gpus = self->hardware.gpu_count;
	report.schema = (char *)schema_of_work();
	report.jobs = (JobKey **)jobs->pdata;
	report.n_jobs = jobs->len;
	report.running = (StepKey **)running->pdata;
	report.n_running = running->len;
	report.finished = (StepResult **)finished->pdata;
	report.n_finished = finished->len;
	controller_link_send(self, MESSAGE(REGISTER_NODE, register_node, &report));
	g_free(self->registered_hardware);
	self->registered_hardware = describe_hardware(self);
	meter_registered(self);
}

static const link_handlers handlers = { on_received, on_broken };

static void dial_later(agent *self, uint64_t longest_ms)
{
	if (file_is_deleted(self->lock) && !jobs_have_live_steps(self)) {
		log_error("the cluster's folder has been deleted");
		uv_stop(self->loop);
		return;
	}
	/* Growing slowly, because at a start the controller is only moments behind. */
	self->pause_ms = MIN(self->pause_ms + 1 + self->pause_ms / 8, longest_ms);
	loop_timer_after(self->redial, self->pause_ms);
}

static void dial_on_host(void *context)
{
	agent *self = context;
	g_autofree char *path = folder_controller_socket(self->dir, NULL);
	g_autofree char *address = path ? socket_address_of_path(path) : NULL;
	int socket = address ? socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, NULL) : -1;
	if (socket < 0) {
		dial_later(self, LONGEST_PAUSE_MS);
		return;
	}
	self->controller = link_open(self->loop, socket, &handlers, self);
	register_node(self);
}

/* Whoever refuses a key has not shown that it is the controller, so the agent goes on trying. */
static void on_unreached(agent *self, const GError *why)
{
	struct network *net = self->network;
	if (g_strcmp0(net->last_logged_failure, why->message))
		log_error("%s", why->message);
	text_replace(&net->last_logged_failure, why->message);
	if (why->code == ERROR_DENIED)
		self->pause_ms = REFUSED_PAUSE_MS;
	dial_later(self, why->code == ERROR_DENIED ? REFUSED_PAUSE_MS : LONGEST_REMOTE_PAUSE_MS);
}

/* Other nodes dial this one at the address from which it reaches the controller. */
static void on_reached(void *context, wire_link *link, Message *answer, const GError *why)
{
	agent *self = context;
	if (!link) {
		on_unreached(self, why);
		return;
	}
	g_clear_pointer(&self->network->last_logged_failure, g_free);
	self->controller = link;
	link_hand_over(link, &handlers, self);
	on_received(self, answer);
	g_autofree char *host = tcp_local_host(link_socket(link), NULL);
	log_info("reached the controller from %s", host);
	g_autoptr(GError) error = NULL;
	if (self->node && network_listen(self, host, &error))
		register_node(self);
	else if (error)
		stop_with(self, error);
}

static void dial_other_host(void *context)
{
	agent *self = context;
	Hello hello = { MESSAGE_OF(hello), .uid = getuid(), .instance = self->network->instance };
	reach_start(self->loop, self->network->invitation, MESSAGE(HELLO, hello, &hello),
		    network_silence_s(self->config->node_timeout_s), on_reached, self);
}

void controller_link_start(agent *self)
{
	g_autoptr(GError) error = NULL;
	if (!network_prepare(self, &error)) {
		stop_with(self, error);
		return;
	}
	loop_callback *dial = self->network->invitation ? dial_other_host : dial_on_host;
	self->redial = loop_timer_new(self->loop, dial, self);
	dial(self);
}
