#include "cmd/slurm/srun/spawned.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/query.h"
#include "cmd/slurm/srun/spawn_placement.h"
#include "cmd/slurm/srun/spawn_socket.h"
#include "mpi/wireup.h"
#include "wire/frame.h"
#include "wire/link.h"
#include "wire/socket.h"

/* A program that spawns in a loop asks again while the last children are still exiting. */
#define SIBLING_WAIT_US (2 * SECOND_US)

struct spawned {
	spawn_tree_step own;
	wire_link *head;
};

static const SpawnMessage *read_note(arena *pool, SpawnMessage__BodyCase expected)
{
	const Message *message = frame_receive(SPAWN_SOCKET_FD, pool, NULL);
	const SpawnMessage *note = message ? spawn_socket_unwrap(pool, message) : NULL;
	return note && note->body_case == expected ? note : NULL;
}

static char *place_now(const SpawnOrder *order, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(client) controller = client_new(NULL, CLIENT_ASKS);
	JobQuery query = JOB_QUERY__INIT;
	message_set(&query, raw_ids, true);
	query.n_jobs = 1;
	query.jobs = (uint32_t[]){ order->job };
	query.ended_after_us = INT64_MAX;
	query.with_steps = true;
	g_autoptr(GPtrArray) jobs = query_jobs(controller, &query, pool, error);
	for (guint i = 0; jobs && i < jobs->len; i++) {
		if (((const JobRecord *)jobs->pdata[i])->id == order->job)
			return spawn_placement_choose(jobs->pdata[i], order->request, error);
	}
	if (jobs)
		fail(error, ERROR_JOB_DONE, "job %u has ended", order->job);
	return NULL;
}

static bool await_sibling(int64_t deadline_us)
{
	g_autoptr(arena) pool = arena_new();
	struct pollfd link = { SPAWN_SOCKET_FD, POLLIN };
	return poll(&link, 1, (int)clock_ms_until(deadline_us)) == 1 &&
	       read_note(pool, SPAWN_MESSAGE__BODY_SIBLING_ENDED);
}

static char *place(const SpawnOrder *order, GError **error)
{
	int64_t deadline_us = clock_now_us() + SIBLING_WAIT_US;
	char *nodelist = place_now(order, error);
	while (!nodelist && (*error)->code == ERROR_NODES_BUSY && order->has_siblings &&
	       await_sibling(deadline_us)) {
		g_clear_error(error);
		nodelist = place_now(order, error);
	}
	return nodelist;
}

/* The step overlaps the others, and so is not bound: it cannot know which CPUs they use. */
static request *parse_request(const SpawnOrder *order, char *nodelist)
{
	g_autofree char *job = g_strdup_printf("--jobid=%u", order->job);
	g_autofree char *nodes = g_strconcat("--nodelist=", nodelist, NULL);
	char *argv[] = { "srun",
			 job,
			 nodes,
			 "--distribution=arbitrary",
			 "--overlap",
			 "--input=none",
			 "--cpu-bind=none",
			 "--mpi=pmix",
			 "spawned",
			 NULL };
	int status = 0;
	return request_parse(SRUN, G_N_ELEMENTS(argv) - 1, argv, &status);
}

/* Several programs are as many lines of a --multi-prog file. */
static void set_programs(TaskSpec *tasks, const SpawnRequest *wanted, arena *pool)
{
	bool several = wanted->n_programs > 1;
	tasks->n_argv = several ? 0 : wanted->programs[0]->n_argv;
	tasks->argv = wanted->programs[0]->argv;
	tasks->n_programs = several ? wanted->n_programs : 0;
	tasks->programs = arena_array(pool, Program *, wanted->n_programs);
	for (uint32_t i = 0, rank = 0; i < tasks->n_programs;
	     rank += wanted->programs[i++]->count) {
		const SpawnProgram *each = wanted->programs[i];
		Program *program = tasks->programs[i] = message_new(pool, program);
		program->ranks =
			arena_adopt(pool, g_strdup_printf("%u-%u", rank, rank + each->count - 1));
		program->n_argv = each->n_argv;
		program->argv = each->argv;
	}
}

static void apply_order(request *asked, const SpawnOrder *order)
{
	const SpawnRequest *wanted = order->request;
	request_component *component = asked->components;
	TaskSpec *tasks = order->model;
	component->tasks->streams->label = tasks->streams->label;
	component->tasks->streams->unbuffered = tasks->streams->unbuffered;
	tasks->streams = component->tasks->streams;
	tasks->cpu_bind = component->tasks->cpu_bind;
	tasks->mem_bind = tasks->container_id = NULL;
	if (wanted->work_dir)
		tasks->work_dir = arena_adopt(
			asked->pool, g_canonicalize_filename(wanted->work_dir, tasks->work_dir));
	set_programs(tasks, wanted, asked->pool);
	component->tasks = tasks;

	environment_free(component->exported);
	component->exported = environment_unpack(order->environment.data, order->environment.len);
	for (size_t i = 0; i < wanted->n_variables; i++)
		environment_put(component->exported, wanted->variables[i]);
	asked->is_spawned = true;
	asked->immediate_s = 0;
	if (wanted->connects)
		asked->protocols |= WIREUP_AWAITED;
}

request *spawned_read_request(void)
{
	g_autoptr(arena) pool = arena_new();
	struct ucred peer;
	const SpawnMessage *note = socket_peer(SPAWN_SOCKET_FD, &peer, NULL)
					   ? read_note(pool, SPAWN_MESSAGE__BODY_ORDER)
					   : NULL;
	if (!note) {
		report_error(SPAWN_SOCKET_ARGUMENT
			     " is for srun's own use, when a task spawns others");
		return NULL;
	}
	g_autoptr(GError) error = NULL;
	g_autofree char *nodelist = place(note->order, &error);
	if (!nodelist) {
		frame_send(SPAWN_SOCKET_FD,
			   spawn_socket_wrap(pool,
					     SPAWN_SOCKET_NOTE(REFUSAL, refusal, error->message)),
			   NULL);
		return NULL;
	}
	request *asked = parse_request(note->order, nodelist);
	if (asked)
		apply_order(asked, message_copy(asked->pool, note->order));
	return asked;
}

static void on_head_message(void *context, Message *message)
{
	const spawn_tree_step *own = &((spawned *)context)->own;
	if (message->body_case == MESSAGE__BODY_TERMINATE)
		own->end(own->context, message->terminate->cause, (int)message->terminate->signal,
			 -1);
	else if (message->body_case == MESSAGE__BODY_ROUTED && message->routed->to != WIREUP_HUB)
		own->send(own->context, message->routed->to, message);
}

static void on_head_lost(void *context, const GError *why)
{
	spawned *self = context;
	g_clear_pointer(&self->head, link_abort);
	self->own.end(self->own.context, CAUSE_CANCEL, SIGKILL, -1);
}

spawned *spawned_open(spawn_tree_step own)
{
	static const link_handlers handlers = { on_head_message, on_head_lost };
	spawned *self = g_new(spawned, 1);
	self->own = own;
	self->head = link_open(uv_default_loop(), fcntl(SPAWN_SOCKET_FD, F_DUPFD_CLOEXEC, 0),
			       &handlers, self);
	g_autoptr(arena) pool = arena_new();
	StepStarted *started = spawn_socket_describe(pool, own.plan);
	link_send(self->head,
		  spawn_socket_wrap(pool, SPAWN_SOCKET_NOTE(STARTED, started, started)));
	return self;
}

void spawned_free(spawned *self)
{
	if (!self)
		return;
	link_abort(self->head);
	g_free(self);
}

void spawned_receive(spawned *self, const Routed *routed)
{
	link_send(self->head, MESSAGE(ROUTED, routed, (Routed *)routed));
}
