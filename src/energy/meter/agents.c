/* The meter's links to its agents: one, or several where virtual nodes share a host. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "energy/meter/internal.h"
#include "energy/meter_paths.h"
#include "node/contain/cgroup.h"
#include "node/contain/method.h"
#include "wire/link.h"
#include "wire/listener.h"
#include "wire/socket.h"

/* However short the interval, an agent with nothing to ask is woken no more often. */
#define REPORT_MS 900

typedef struct {
	meter *meter;
	wire_link *link;
	char *node; /* NULL until its hello */
	uint64_t serial, saved_serial;
	bool waits;          /* for a report */
	bool takes_batches;  /* it has asked for them */
	uint64_t last_place; /* of the last batch that it was sent */
} agent_link;

typedef struct {
	listener *events;
	GPtrArray *agents; /* agent_link */
	uint64_t reported_ms;
	bool has_running_step;
	char *notice; /* what the lock file says */
} agents;

static void add_totals(const agent_link *agent, GPtrArray *totals, arena *pool)
{
	const Accumulator *acc = agent->meter->acc;
	FOR_REPEATED (const MeteredJob *, job, acc, jobs) {
		for (size_t k = 0; k < job->n_steps && !strcmp(job->node, agent->node); k++) {
			if (!job->steps[k]->has_total_uj)
				continue;
			MeterTotal *total = message_new(pool, meter_total);
			total->job = job->id;
			total->attempt = job->attempt;
			total->step = job->steps[k]->id;
			total->energy_uj = job->steps[k]->total_uj;
			g_ptr_array_add(totals, total);
		}
	}
}

static void report(agent_link *agent, uint64_t next_ms)
{
	const meter *self = agent->meter;
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) sources = counters_sources(self->counters);
	g_autoptr(GPtrArray) problems = counters_problems(self->counters);
	g_autoptr(GPtrArray) totals = g_ptr_array_new();
	EnergyState state = ENERGY_STATE__INIT;
	state.meter_node = (char *)accumulator_name(self->acc);
	state.sources = (char **)sources->pdata;
	state.n_sources = sources->len;
	state.problems = (char **)problems->pdata;
	state.n_problems = problems->len;
	double current = 0;
	double average = 0;
	if (accumulator_watts(self->acc, &current, &average)) {
		double nodes = (double)self->acc->n_nodes;
		message_set(&state, current_watts, (uint32_t)lround(current / nodes));
		message_set(&state, average_watts, (uint32_t)lround(average / nodes));
	}
	add_totals(agent, totals, pool);
	MeterReport made = METER_REPORT__INIT;
	made.serial = agent->saved_serial;
	made.state = &state;
	made.totals = (MeterTotal **)totals->pdata;
	made.n_totals = totals->len;
	made.next_ms = (uint32_t)next_ms;
	made.wants_events = meter_is_active(self);
	link_send(agent->link, MESSAGE(METER_REPORT, meter_report, &made));
}

void agents_announce_pause(meter *self, uint64_t pause_ms)
{
	agents *all = self->events_state;
	all->reported_ms = 0;
	FOR_POINTERS (agent_link *, agent, all->agents) {
		if (agent->node)
			report(agent, pause_ms);
	}
}

/* Each link gets every batch that is not committed, because the controller must never see a batch
 * before the one that precedes it. */
static void send_batches(agent_link *agent)
{
	const meter_outbox *outbox = agent->meter->outbox;
	const GList *first = NULL;
	for (const GList *link = outbox->batches.tail;
	     link && ((const outbox_batch *)link->data)->place > agent->last_place;
	     link = link->prev)
		first = link;
	for (; first; first = first->next)
		link_send_frame(agent->link, ((const outbox_batch *)first->data)->frame);
	agent->last_place = outbox->last_place;
}

/* Like a step's shepherd, the meter outlives its agents while work runs. */
static void stop_if_needless(meter *self)
{
	const agents *all = self->events_state;
	if (!all->agents->len && !all->has_running_step)
		uv_stop(self->loop);
}

/* For `slipway status`. */
static void post_notice(const meter *self)
{
	agents *all = self->events_state;
	g_autoptr(GPtrArray) sources = counters_sources(self->counters);
	g_ptr_array_add(sources, NULL);
	g_autofree char *names = g_strjoinv(",", (char **)sources->pdata);
	const char *node = self->options->node;
	g_autofree char *notice = g_strdup_printf("%s\n%s\n", node ? node : "", names);
	if (!g_strcmp0(notice, all->notice) || pwrite(METER_LOCK_FD, notice, strlen(notice), 0) < 0)
		return;
	g_free(all->notice);
	all->notice = g_steal_pointer(&notice);
}

static void on_saved(meter *self)
{
	agents *all = self->events_state;
	bool is_due = uv_now(self->loop) - all->reported_ms >= REPORT_MS;
	if (is_due)
		all->reported_ms = uv_now(self->loop);
	FOR_POINTERS (agent_link *, agent, all->agents) {
		if (agent->takes_batches && (agent->waits || is_due))
			send_batches(agent);
		agent->saved_serial = agent->serial;
		if (agent->node && (agent->waits || is_due))
			report(agent, meter_pause_ms(self) + REPORT_MS);
		agent->waits = false;
	}
	if (is_due)
		post_notice(self);
	stop_if_needless(self);
}

/* A step's group stays until an agent removes it. */
static bool is_populated(const char *cpu_path)
{
	uint64_t populated = 0;
	return !cgroup_read_key(cpu_path, "cgroup.events", "populated", &populated) || populated;
}

static void read_cpu_times(meter *self)
{
	agents *all = self->events_state;
	all->has_running_step = false;
	FOR_REPEATED (const MeteredJob *, job, self->acc, jobs) {
		FOR_REPEATED (MeteredStep *, step, job, steps) {
			uint64_t cpu_us = 0;
			if (step->span->has_end_us || !method_read_cpu_us(step->cpu_path, &cpu_us))
				continue;
			step->cpu_us = MAX(step->cpu_us, cpu_us);
			all->has_running_step |= !all->agents->len && is_populated(step->cpu_path);
		}
	}
}

static void end_absent_jobs(const agent_link *agent, const MeterJobList *job_list)
{
	const Accumulator *acc = agent->meter->acc;
	FOR_REPEATED (MeteredJob *, job, acc, jobs) {
		bool stays = strcmp(job->node, agent->node) != 0;
		for (size_t k = 0; k < job_list->n_jobs; k++)
			stays |= job_list->jobs[k] == job->id;
		if (!stays) {
			accumulator_end_job(job, clock_now_us());
			meter_read_soon(agent->meter, true);
		}
	}
}

static void take_order(agent_link *agent, MeterOrder *order)
{
	meter *self = agent->meter;
	if (order->what_case == METER_ORDER__WHAT_HELLO) {
		text_replace(&agent->node, order->hello->node);
		accumulator_node(self->acc, agent->node)->virtual_cpus = order->hello->virtual_cpus;
	}
	if (!agent->node)
		return;
	MeteredNode *node = accumulator_node(self->acc, agent->node);
	if (order->what_case == METER_ORDER__WHAT_EVENT && order->serial > node->serial) {
		node->serial = order->serial;
		/* An agent sends job events until it has heard that there is no source. */
		if (meter_is_active(self))
			meter_add_event(self, order->event);
	} else if (order->what_case == METER_ORDER__WHAT_JOB_LIST) {
		end_absent_jobs(agent, order->job_list);
	} else if (order->what_case == METER_ORDER__WHAT_RESEND) {
		link_send(agent->link, MESSAGE(METER_ORDER, meter_order, order));
		agent->takes_batches = true;
		agent->last_place = 0;
	}
	bool flush = order->what_case == METER_ORDER__WHAT_FLUSH;
	/* Whoever asks may just have put the cause right. */
	if (flush && !counters_devices(self->counters)->len)
		self->search_us = 0;
	agent->serial = MAX(agent->serial, order->serial);
	agent->waits = true;
	meter_read_soon(self, flush);
}

static void on_received(void *context, Message *message)
{
	agent_link *agent = context;
	if (message->body_case == MESSAGE__BODY_METER_ORDER)
		take_order(agent, message->meter_order);
	else if (message->body_case == MESSAGE__BODY_ENERGY_COMMITTED)
		outbox_commit(agent->meter->outbox, message->energy_committed);
}

static void free_agent(void *data)
{
	agent_link *agent = data;
	link_abort(agent->link);
	g_free(agent->node);
	g_free(agent);
}

static void on_broken(void *context, const GError *why)
{
	agent_link *agent = context;
	meter *self = agent->meter;
	g_ptr_array_remove(((agents *)self->events_state)->agents, agent);
	meter_read_soon(self, false);
}

static void on_accepted(void *context, int socket)
{
	static const link_handlers handlers = { on_received, on_broken };
	meter *self = context;
	struct ucred peer;
	if (!socket_peer(socket, &peer, NULL) || peer.uid != geteuid()) {
		close(socket);
		return;
	}
	agent_link *agent = g_new(agent_link, 1);
	*agent = (agent_link){ self, link_open(self->loop, socket, &handlers, agent) };
	g_ptr_array_add(((agents *)self->events_state)->agents, agent);
}

/* The agent that started it has dialled already. The first reading waits for that one's events,
 * which may be of the time when no meter ran. */
static bool open_source(meter *self, GError **error)
{
	/* This lock tells the meter's pid. */
	struct flock lock = { .l_type = F_WRLCK };
	if (fcntl(METER_LOCK_FD, F_SETLK, &lock) < 0 ||
	    fcntl(METER_LISTENER_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    fcntl(METER_LOCK_FD, F_SETFD, FD_CLOEXEC) < 0)
		return fail(error, ERROR_INVALID,
			    "only an agent starts a meter with --dir; beside Slurm, give --spool");
	agents *all = self->events_state = g_new0(agents, 1);
	all->agents = g_ptr_array_new_with_free_func(free_agent);
	all->events = listener_new(self->loop, METER_LISTENER_FD, on_accepted, self);
	return true;
}

static void close_source(meter *self)
{
	const agents *all = self->events_state;
	listener_free(all->events);
	g_ptr_array_set_size(all->agents, 0);
}

const event_source events_from_agents = { open_source, read_cpu_times, on_saved, close_source };
