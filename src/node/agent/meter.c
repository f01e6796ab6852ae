/* Job events go to the meter, and its batches and state to the controller. An order is kept until
 * the meter has saved it, so a meter that is started again is told what the last one missed. */
#include "node/agent/internal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/bitset.h"
#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/process.h"
#include "base/program.h"
#include "energy/meter_paths.h"
#include "wire/frame.h"
#include "wire/socket.h"

/* First the link to the meter: starting one if the host has none, and killing one that is silent.
 */

/* A meter ends itself when a source hangs. These are for one that cannot even do that. */
#define GRACE_MS 4000
#define LAST_CALL_MS 100
#define START_MS 45000
#define LONGEST_PAUSE_MS 5000
/* A meter that is dying may take one more dial with it. */
#define FAILURES_TO_TELL 3

typedef struct {
	agent *agent;
	GStrv settings;
	char *own_node, *address, *lock;
	wire_link *connection;
	loop_timer *timer; /* to dial; or, with a link, for the meter's next sign of life */
	uint64_t pause_ms;
	bool overdue;
	unsigned failures; /* since the last report */
} meter_link;

static void on_linked(agent *self);
static void on_received(agent *self, Message *message);
static void on_failing(agent *self, const char *why);

static void on_meter_exit(void *unused, pid_t pid, int status, int signal)
{
	if (status || signal)
		log_error("the meter has ended (status %d, signal %d)", status, signal);
}

static GStrv command_of(const meter_link *link)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *program = install_path(INSTALL_DAEMON);
	process_add_arguments(words, program, "meter", "--dir", link->agent->dir, NULL);
	if (link->own_node)
		process_add_arguments(words, "--node", link->own_node, NULL);
	for (char **setting = link->settings; *setting; setting++)
		process_add_arguments(words, "--set", *setting, NULL);
	return g_strv_builder_end(words);
}

static bool spawn(const meter_link *link, int listening, int lock, GError **error)
{
	g_auto(GStrv) command = command_of(link);
	program_spec meter = { command, .fds = { [STDERR_FILENO] = STDERR_FILENO,
						 [METER_LISTENER_FD] = listening,
						 [METER_LOCK_FD] = lock } };
	return program_start_on(link->agent->loop, &meter, on_meter_exit, NULL) ||
	       fail_errno(error, "cannot start %s", command[0]);
}

/* Returns a socket, or -1. That is no error if another agent is starting the meter, or if the last
 * one has not quite gone. */
static int start(const meter_link *link, GError **error)
{
	auto_close int lock = open(link->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0)
		fail_errno(error, "cannot open %s", link->lock);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
		return -1;
	auto_close int listening = socket_listen(link->address, SOCK_STREAM, error);
	auto_close int socket =
		listening < 0 ? -1
			      : socket_connect(link->address, SOCK_STREAM | SOCK_NONBLOCK, error);
	return socket >= 0 && spawn(link, listening, lock, error) ? file_steal(&socket) : -1;
}

static void dial_later(meter_link *link, const char *failure)
{
	if (failure && ++link->failures == FAILURES_TO_TELL)
		on_failing(link->agent, failure);
	loop_timer_after(link->timer, link->pause_ms);
	link->pause_ms = MIN(2 * link->pause_ms + 1, LONGEST_PAUSE_MS);
}

static void on_link_message(void *context, Message *message)
{
	meter_link *link = context;
	if (message->body_case == MESSAGE__BODY_METER_REPORT) {
		link->pause_ms = link->failures = 0;
		link->overdue = false;
		loop_timer_after(link->timer, (uint64_t)message->meter_report->next_ms + GRACE_MS);
	}
	on_received(link->agent, message);
}

static void on_broken(void *context, const GError *why)
{
	meter_link *link = context;
	g_clear_pointer(&link->connection, link_abort);
	dial_later(link, "it ends before its first reading; see the node's log");
}

static void dial(meter_link *link)
{
	static const link_handlers handlers = { on_link_message, on_broken };
	g_autoptr(GError) error = NULL;
	int socket = socket_connect(link->address, SOCK_STREAM | SOCK_NONBLOCK, NULL);
	if (socket < 0)
		socket = start(link, &error);
	if (socket < 0) {
		dial_later(link, error ? error->message : NULL);
		return;
	}
	link->connection = link_open(link->agent->loop, socket, &handlers, link);
	link->overdue = false;
	loop_timer_after(link->timer, START_MS);
	on_linked(link->agent);
}

static void signal_meter(const meter_link *link, int signal)
{
	pid_t meter = file_lock_holder(link->lock);
	if (meter > 0)
		kill(meter, signal);
}

static void on_timer(void *context)
{
	meter_link *link = context;
	if (!link->connection) {
		dial(link);
		return;
	}
	/* If it is this process that was held up, a report is waiting. */
	if (!link->overdue) {
		link->overdue = true;
		loop_timer_after(link->timer, LAST_CALL_MS);
		return;
	}
	log_error("the meter is silent, so it is killed");
	signal_meter(link, SIGKILL);
	loop_timer_after(link->timer, START_MS);
}

static void clear_settings(meter_link *link)
{
	g_clear_pointer(&link->connection, link_abort);
	g_strfreev(link->settings);
	g_free(link->own_node);
	g_free(link->address);
	g_free(link->lock);
}

static void take_settings(meter_link *link)
{
	const agent *self = link->agent;
	g_autofree char *run = g_path_get_dirname(self->run_dir);
	link->settings = energy_config_format(&self->config->energy, self->node->name);
	link->own_node = g_strdup(meter_paths_own_node(&self->config->energy, self->node->name));
	g_autofree char *path = meter_paths_socket(run, link->own_node);
	link->address = socket_address_of_path(path);
	link->lock = g_strconcat(path, METER_LOCK_SUFFIX, NULL);
	loop_timer_after(link->timer, 0);
}

/* Has the meter start again, if its settings have changed. */
static void meter_link_review(meter_link *link)
{
	const agent *self = link->agent;
	g_auto(GStrv) settings = energy_config_format(&self->config->energy, self->node->name);
	if (g_strv_equal((const char *const *)settings, (const char *const *)link->settings))
		return;
	signal_meter(link, SIGTERM);
	clear_settings(link);
	take_settings(link);
}

/* Orders to the meter, and its reports. */

#define MOST_KEPT_ORDERS 20000
/* By then the controller has told a new agent of all its jobs. */
#define JOB_LIST_DELAY_MS 10000
/* A small change of power is told no more often. */
#define STATE_US (10 * SECOND_US)
#define LARGE_CHANGE_PERCENT 5
/* However often users run sstat, the meter is read no more often for them. */
#define FRESH_REPORT_US (SECOND_US / 4)

typedef struct {
	uint64_t serial;
	GBytes *frame;
} kept_order;

/* Who waits for the answer to an order: the controller's flush, its question about a step, or
 * else a job. */
typedef struct {
	uint64_t serial;
	int64_t deadline_us;
	bool is_flush;
	uint64_t flush;
	GBytes *question; /* a Measure */
	uint32_t job, attempt;
} waiter;

struct meter_client {
	meter_link link;
	uint64_t serial;
	uint64_t passed; /* the last order that was answered, or is no longer waited for */
	GQueue orders;   /* kept_order */
	GQueue waiters;  /* waiter */
	loop_timer *timeout, *job_list;
	bool late;        /* nobody waits, until it reports again */
	unsigned resends; /* that have not come back; until they do, batches may be out of order */

	arena *pool;
	MeterReport *report; /* the last; NULL before the first */
	int64_t report_us;
	GBytes *told; /* the state that the controller has, but for the watts */
	uint32_t told_watts, told_average;
	int64_t told_us;
};

/* An event is known by the number that sending it returns. */
static bool meter_may_want_events(const agent *self)
{
	return !self->meter->report || self->meter->report->wants_events;
}

static void free_order(void *data)
{
	kept_order *order = data;
	g_bytes_unref(order->frame);
	g_free(order);
}

static void send_order(const agent *self, MeterOrder *order)
{
	link_send(self->meter->link.connection, MESSAGE(METER_ORDER, meter_order, order));
}

static uint64_t keep_order(const agent *self, MeterOrder *order)
{
	struct meter_client *meter = self->meter;
	order->serial = ++meter->serial;
	kept_order *kept = NEW(kept_order, order->serial,
			       frame_encode(MESSAGE(METER_ORDER, meter_order, order)));
	g_queue_push_tail(&meter->orders, kept);
	if (meter->orders.length > MOST_KEPT_ORDERS)
		free_order(g_queue_pop_head(&meter->orders));
	link_send_frame(meter->link.connection, kept->frame);
	return order->serial;
}

static bool differs_much(uint32_t now, uint32_t before)
{
	return 100 * llabs((int64_t)now - before) > (int64_t)before * LARGE_CHANGE_PERCENT;
}

static void tell_state(agent *self, const EnergyState *state, bool anyway)
{
	struct meter_client *meter = self->meter;
	EnergyState rest = *state;
	rest.current_watts = rest.average_watts = 0;
	g_autoptr(GBytes) packed = message_pack(&rest);
	bool differs = state->current_watts != meter->told_watts ||
		       state->average_watts != meter->told_average;
	if (!anyway && meter->told && g_bytes_equal(packed, meter->told) &&
	    !differs_much(state->current_watts, meter->told_watts) &&
	    !differs_much(state->average_watts, meter->told_average) &&
	    !(differs && g_get_monotonic_time() - meter->told_us >= STATE_US))
		return;
	controller_link_send(self, MESSAGE(ENERGY_STATE, energy_state, (EnergyState *)state));
	g_bytes_unref(meter->told);
	meter->told = g_steal_pointer(&packed);
	meter->told_watts = state->current_watts;
	meter->told_average = state->average_watts;
	meter->told_us = g_get_monotonic_time();
}

static void answer_flush(agent *self, uint64_t id)
{
	if (self->meter->report && !self->meter->late)
		tell_state(self, self->meter->report->state, true);
	EnergyFlush flushed = { MESSAGE_OF(energy_flush), .id = id };
	controller_link_send(self, MESSAGE(ENERGY_FLUSHED, energy_flushed, &flushed));
}

/* Takes over `packed`. */
static void answer_question(agent *self, GBytes *packed)
{
	g_autoptr(arena) pool = arena_new();
	ProtobufCBinaryData bytes = message_bytes(packed);
	steps_measure(self, message_unpack(pool, &measure__descriptor, bytes.data, bytes.len));
	g_bytes_unref(packed);
}

static void pass(agent *self, uint64_t serial)
{
	struct meter_client *meter = self->meter;
	meter->passed = MAX(meter->passed, serial);
	const waiter *first = NULL;
	while ((first = g_queue_peek_head(&meter->waiters)) && first->serial <= meter->passed) {
		g_autofree waiter *done = g_queue_pop_head(&meter->waiters);
		node_job *job = jobs_find(self, done->job, done->attempt);
		if (done->is_flush)
			answer_flush(self, done->flush);
		else if (done->question)
			answer_question(self, done->question);
		else if (job)
			jobs_review(job);
	}
	loop_timer_at(meter->timeout, first ? first->deadline_us : TIME_NEVER);
}

static void on_timeout(void *context)
{
	agent *self = context;
	log_error("the meter is late, so jobs end without waiting for it");
	self->meter->late = true;
	pass(self, self->meter->serial);
}

/* Returns false if there is no point. */
static bool await(const agent *self, waiter who)
{
	struct meter_client *meter = self->meter;
	if (meter->late) {
		meter->passed = who.serial;
		return false;
	}
	who.deadline_us = clock_now_us() + METER_TIMEOUT_US;
	if (!meter->waiters.length)
		loop_timer_at(meter->timeout, who.deadline_us);
	g_queue_push_tail(&meter->waiters, g_memdup2(&who, sizeof(who)));
	return true;
}

static void take_report(agent *self, const MeterReport *report)
{
	struct meter_client *meter = self->meter;
	arena_free(meter->pool);
	meter->pool = arena_new();
	meter->report = message_copy(meter->pool, report);
	meter->report_us = g_get_monotonic_time();
	meter->late = false;
	for (const kept_order *first = NULL;
	     (first = g_queue_peek_head(&meter->orders)) && first->serial <= report->serial;)
		free_order(g_queue_pop_head(&meter->orders));
	tell_state(self, report->state, false);
	pass(self, report->serial);
}

static void on_received(agent *self, Message *message)
{
	if (message->body_case == MESSAGE__BODY_METER_REPORT)
		take_report(self, message->meter_report);
	else if (message->body_case == MESSAGE__BODY_METER_ORDER && self->meter->resends)
		self->meter->resends--;
	else if (message->body_case == MESSAGE__BODY_ENERGY_BATCH && !self->meter->resends)
		controller_link_send(self, message);
}

static void ask_for_batches(const agent *self)
{
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_RESEND,
			     .resend = true };
	self->meter->resends++;
	send_order(self, &order);
}

static void say_hello(const agent *self)
{
	bool is_part_of_host = self->hardware.is_virtual || self->node->shares_host;
	MeterHello hello = { MESSAGE_OF(meter_hello), .node = self->node->name,
			     .virtual_cpus = is_part_of_host ? self->hardware.cpus : 0 };
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_HELLO,
			     .hello = &hello };
	send_order(self, &order);
}

static void on_linked(agent *self)
{
	say_hello(self);
	self->meter->resends = 0;
	ask_for_batches(self);
	for (const GList *each = self->meter->orders.head; each; each = each->next)
		link_send_frame(self->meter->link.connection,
				((const kept_order *)each->data)->frame);
}

/* The meter has failed several times running. */
static void on_failing(agent *self, const char *why)
{
	g_autofree char *problem = g_strconcat("the meter does not run: ", why, NULL);
	log_error("%s", problem);
	EnergyState state = { MESSAGE_OF(energy_state), .meter_node = self->node->name,
			      .problems = &problem, .n_problems = 1 };
	tell_state(self, &state, true);
}

/* For jobs that the controller gave up on while this node had no agent. */
static void send_job_list(void *context)
{
	agent *self = context;
	if (!self->controller || !meter_may_want_events(self))
		return;
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	FOR_VALUES (const node_job *, job, self->jobs)
		g_array_append_val(ids, job->key.job);
	MeterJobList job_list = { MESSAGE_OF(meter_job_list), .jobs = (uint32_t *)ids->data,
				  .n_jobs = ids->len };
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_JOB_LIST,
			     .job_list = &job_list };
	keep_order(self, &order);
}

void meter_start(agent *self)
{
	struct meter_client *meter = self->meter = g_new0(struct meter_client, 1);
	/* No agent gives an order each microsecond, so this is above any earlier agent's. */
	meter->serial = meter->passed = (uint64_t)g_get_monotonic_time();
	meter->timeout = loop_timer_new(self->loop, on_timeout, self);
	meter->job_list = loop_timer_new(self->loop, send_job_list, self);
	meter->link =
		(meter_link){ self, .timer = loop_timer_new(self->loop, on_timer, &meter->link) };
	take_settings(&meter->link);
}

void meter_stop(agent *self)
{
	meter_link *link = &self->meter->link;
	/* One that is stopped would never see its agents go. */
	signal_meter(link, SIGCONT);
	clear_settings(link);
	g_clear_pointer(&link->timer, loop_timer_free);
}

static uint64_t flush(const agent *self)
{
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_FLUSH,
			     .flush = true };
	return keep_order(self, &order);
}

/* A flush also has a meter look for the sources that it lacks. */
void meter_reconfigured(agent *self)
{
	meter_link_review(&self->meter->link);
	say_hello(self);
	flush(self);
}

void meter_registered(agent *self)
{
	ask_for_batches(self);
	g_clear_pointer(&self->meter->told, g_bytes_unref);
	loop_timer_after(self->meter->job_list, JOB_LIST_DELAY_MS);
}

void meter_order(agent *self, const Message *order)
{
	if (order->body_case == MESSAGE__BODY_ENERGY_COMMITTED) {
		link_send(self->meter->link.connection, order);
		return;
	}
	uint64_t id = order->energy_flush->id;
	if (!await(self, (waiter){ flush(self), .is_flush = true, .flush = id }))
		answer_flush(self, id);
}

static uint64_t meter_send_event(const agent *self, MeterEvent *event)
{
	MeterOrder order = { MESSAGE_OF(meter_order), .what_case = METER_ORDER__WHAT_EVENT,
			     .event = event };
	return keep_order(self, &order);
}

void meter_measure(agent *self, const Measure *question)
{
	const struct meter_client *meter = self->meter;
	if (meter->late || !meter->report || !meter->report->wants_events ||
	    g_get_monotonic_time() - meter->report_us < FRESH_REPORT_US) {
		steps_measure(self, question);
		return;
	}
	MeterOrder order = METER_ORDER__INIT;
	await(self, (waiter){ keep_order(self, &order), .question = message_pack(question) });
}

bool meter_step_energy(const node_step *step, uint64_t *energy_uj)
{
	const MeterReport *report = step->job->agent->meter->report;
	for (size_t i = 0; report && i < report->n_totals; i++) {
		const MeterTotal *total = report->totals[i];
		if (total->job == step->key.job && total->attempt == step->key.attempt &&
		    total->step == step->key.step) {
			*energy_uj = total->energy_uj;
			return true;
		}
	}
	return false;
}

static void hold_cpus(const hardware *node, const bitset *cpus, MeterResources *resources,
		      arena *pool)
{
	const Topology *topology = node->topology;
	size_t count = topology->n_cpus;
	if (!node->is_virtual) {
		resources->host_cpus = arena_array(pool, uint32_t, count);
		for (int cpu = -1; (cpu = bitset_next(cpus, cpu + 1)) >= 0 && (size_t)cpu < count;)
			resources->host_cpus[resources->n_host_cpus++] = topology->cpus[cpu];
		return;
	}
	size_t sockets = topology->sockets[count - 1] + 1;
	resources->n_socket_cpus = resources->n_socket_sizes = sockets;
	resources->socket_cpus = arena_array(pool, uint32_t, sockets);
	resources->socket_sizes = arena_array(pool, uint32_t, sockets);
	for (uint32_t cpu = 0; cpu < count; cpu++) {
		resources->socket_sizes[topology->sockets[cpu]]++;
		resources->socket_cpus[topology->sockets[cpu]] += bitset_has(cpus, cpu);
	}
}

static MeterResources *resources_of(const hardware *node, const NodeAlloc *alloc, arena *pool)
{
	MeterResources *resources = message_new(pool, meter_resources);
	resources->node_memory_mb = node->memory_mb;
	if (!alloc)
		return resources;
	g_auto(bitset) cpus = { 0 };
	bitset_parse(&cpus, alloc->cpus, NODE_MAX_CPUS);
	hold_cpus(node, &cpus, resources, pool);
	resources->memory_mb = alloc->memory_mb;
	resources->gpus = arena_array(pool, Gpu *, node->gpu_count);
	for (uint32_t i = 0; i < node->gpu_count; i++) {
		if (bitset_has(message_bitset(alloc, gpus), i))
			resources->gpus[resources->n_gpus++] = node->gpus[i];
	}
	return resources;
}

static MeterEvent event_of(const node_job *job)
{
	return (MeterEvent){ MESSAGE_OF(meter_event), .time_us = clock_now_us(),
			     .node = job->agent->node->name, .job = job->key.job,
			     .attempt = job->key.attempt };
}

void job_events_job_began(node_job *job, const Allocate *order)
{
	if (!meter_may_want_events(job->agent))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterEvent event = event_of(job);
	event.resources = resources_of(&job->agent->hardware, order->alloc, pool);
	event.resources->exclusive = order->exclusive;
	meter_send_event(job->agent, &event);
}

bool job_events_job_ended(node_job *job)
{
	const agent *self = job->agent;
	if (!job->end_event && meter_may_want_events(self)) {
		MeterEvent event = event_of(job);
		job->end_event = meter_send_event(self, &event);
		/* jobs_review is called when the job's last event has passed. */
		await(job->agent,
		      (waiter){ job->end_event, .job = job->key.job, .attempt = job->key.attempt });
	}
	/* It was answered, or is no longer waited for. */
	return job->end_event <= self->meter->passed;
}

void job_events_step_began(node_step *step)
{
	const agent *self = step->job->agent;
	if (!meter_may_want_events(self))
		return;
	g_autoptr(arena) pool = arena_new();
	MeterEvent event = event_of(step->job);
	message_set(&event, step, step->key.step);
	event.resources = resources_of(&self->hardware, step->grant->alloc, pool);
	event.cpu_path = arena_adopt(pool, shepherd_cpu_path(step));
	meter_send_event(self, &event);
}

void job_events_step_ended(node_step *step)
{
	const Usage *used = step->result->usage;
	if (!meter_may_want_events(step->job->agent))
		return;
	MeterEvent event = event_of(step->job);
	event.time_us = step->result->end_us;
	message_set(&event, step, step->key.step);
	message_set(&event, cpu_us, used->user_us + used->system_us);
	meter_send_event(step->job->agent, &event);
}
