#include "cmd/slurm/srun/spawn_tree.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slurm/srun/spawn_socket.h"
#include "core/states.h"
#include "mpi/hub/hub.h"
#include "wire/link.h"

/* One step of the tree. It is kept after its end, because the hub may still reply to it. */
typedef struct {
	spawn_tree *spawn_tree;
	const LaunchPart *model; /* the part of the first step that it descends from */
	uint32_t id, size;

	/* For a spawned one. */
	hub_caller spawner;
	uint32_t spawner_rank;
	bool connects;
	arena *pool;           /* of the request, */
	SpawnRequest *request; /* until it has been sent */
	pid_t pid;
	wire_link *link;
} tree_step;

struct spawn_tree {
	spawn_tree_step own;
	hub *hub; /* made on need */
	tree_step first;
	GPtrArray *spawned;
	/* One starts at a time, so that two cannot find the same CPUs free. */
	GQueue waiting;
	tree_step *starting;
	uint32_t running;
	int exit_status; /* the worst of the spawned steps' */
	bool finished, ending, killed;
};

static void start_next(spawn_tree *self);

static void send_to_node(void *step, uint32_t node, const PeerMessage *message)
{
	const tree_step *to = step;
	const spawn_tree *self = to->spawn_tree;
	g_autoptr(GBytes) packed = message_pack(message);
	Routed routed = ROUTED__INIT;
	routed.from = WIREUP_HUB;
	routed.to = node;
	routed.payload = message_bytes(packed);
	if (to == &self->first)
		self->own.send(self->own.context, node, MESSAGE(ROUTED, routed, &routed));
	else
		link_send(to->link, MESSAGE(ROUTED, routed, &routed));
}

static void pass_to_hub(tree_step *from, const Routed *routed)
{
	g_autoptr(arena) pool = arena_new();
	const PeerMessage *message = message_unpack(pool, &peer_message__descriptor,
						    routed->payload.data, routed->payload.len);
	if (message)
		hub_receive(from->spawn_tree->hub, from, routed->from, message, clock_now_us());
}

static void send_note(const tree_step *to, const SpawnMessage *note)
{
	g_autoptr(arena) pool = arena_new();
	link_send(to->link, spawn_socket_wrap(pool, note));
}

/* A job that srun asked for ends with its first step, and would take the spawned ones with it. */
static void count_running(spawn_tree *self, int change)
{
	self->running += (uint32_t)change;
	self->own.send(self->own.context, 0, MESSAGE(HOLD_OPEN, hold_open, self->running > 0));
}

static void fail_all(spawn_tree *self, int exit_status)
{
	self->own.end(self->own.context, CAUSE_TASK_FAILURE, SIGKILL, exit_status);
	spawn_tree_end(self, CAUSE_CANCEL, SIGKILL);
}

static char *name_spawner(const tree_step *step)
{
	const tree_step *spawner = step->spawner.step;
	return g_strdup_printf("rank %u of StepId=%u.%u", step->spawner_rank,
			       step->model->granted->job->id, spawner->id);
}

/* PMIx is not told over which communicator a rank spawns. A merged one may hold the ranks of any
 * step that still runs, even after a disconnect. */
static bool may_have_peer_ranks(const spawn_tree *self, const tree_step *spawner)
{
	if (spawner->size > 1 || (spawner != &self->first && !self->finished))
		return true;
	for (guint i = 0; i < self->spawned->len; i++) {
		const tree_step *other = self->spawned->pdata[i];
		if (other != spawner && other->connects && other->size && other->link)
			return true;
	}
	return false;
}

/* Open MPI tells only the rank that asked, and the others would wait for that one for ever. */
static void refuse(const tree_step *step, const char *why)
{
	spawn_tree *self = step->spawn_tree;
	const tree_step *spawner = step->spawner.step;
	if (self->ending)
		return;
	g_autofree char *name = name_spawner(step);
	report_error("%s cannot spawn: %s", name, why);
	if (step->connects && may_have_peer_ranks(self, spawner))
		fail_all(self, 1);
	else
		hub_answer_spawn(self->hub, step->spawner, NULL);
}

static void register_step(tree_step *step, const StepStarted *started)
{
	step->id = started->id;
	step->size = (uint32_t)started->layout->n_task_nodes;
	hub_add_step(step->spawn_tree->hub, step, started->layout);
}

static void on_link_message(void *context, Message *message)
{
	tree_step *step = context;
	spawn_tree *self = step->spawn_tree;
	g_autoptr(arena) pool = arena_new();
	const SpawnMessage *note = spawn_socket_unwrap(pool, message);
	if (!note && message->body_case == MESSAGE__BODY_ROUTED)
		pass_to_hub(step, message->routed);
	if (!note || step != self->starting)
		return;
	self->starting = NULL;
	if (note->body_case == SPAWN_MESSAGE__BODY_STARTED) {
		register_step(step, note->started);
		hub_answer_spawn(self->hub, step->spawner, step);
	} else if (note->body_case == SPAWN_MESSAGE__BODY_REFUSAL) {
		refuse(step, note->refusal);
	}
	start_next(self);
}

/* An srun keeps its spawn socket open until it exits. */
static void on_link_broken(void *context, const GError *why)
{
	tree_step *step = context;
	spawn_tree *self = step->spawn_tree;
	g_clear_pointer(&step->link, link_abort);
	int wait_status = 0;
	TEMP_FAILURE_RETRY(waitpid(step->pid, &wait_status, 0));
	int status = process_shell_status(wait_status);
	if (step->size)
		self->exit_status = MAX(self->exit_status, status);
	if (step == self->starting) {
		self->starting = NULL;
		refuse(step, "its step could not be started");
	} else if (step->size && status && !self->ending) {
		g_autofree char *name = name_spawner(step);
		report_error("StepId=%u.%u, spawned by %s, failed with status %d",
			     step->model->granted->job->id, step->id, name, status);
		fail_all(self, status);
	}
	/* Ranks that are being killed need not hear that their calls have failed too. */
	if (!self->ending)
		hub_remove_step(self->hub, step);
	if (self->starting)
		send_note(self->starting, SPAWN_SOCKET_NOTE(SIBLING_ENDED, sibling_ended, true));
	count_running(self, -1);
	start_next(self);
	self->own.progress(self->own.context);
}

static bool start(spawn_tree *self, tree_step *step, GError **error)
{
	static const link_handlers handlers = { on_link_message, on_link_broken };
	const spawn_tree_step *own = &self->own;
	int socket =
		spawn_socket_start(own->cluster_dir, own->output, own->errors, &step->pid, error);
	if (socket < 0)
		return false;
	step->link = link_open(uv_default_loop(), socket, &handlers, step);
	SpawnOrder order = SPAWN_ORDER__INIT;
	order.request = step->request;
	order.job = step->model->granted->job->id;
	order.model = step->model->tasks;
	order.environment = step->model->environment;
	order.has_siblings = self->running > 0;
	send_note(step, SPAWN_SOCKET_NOTE(ORDER, order, &order));
	count_running(self, 1);
	self->starting = step;
	return true;
}

static void start_next(spawn_tree *self)
{
	while (!self->starting && !self->ending && self->waiting.length) {
		tree_step *step = g_queue_pop_head(&self->waiting);
		g_autoptr(GError) error = NULL;
		if (step->request->unsupported)
			refuse(step, step->request->unsupported);
		else if (!start(self, step, &error))
			refuse(step, error->message);
		g_clear_pointer(&step->pool, arena_free);
	}
}

static void on_spawn(hub_caller caller, const SpawnRequest *request)
{
	const tree_step *spawner = caller.step;
	spawn_tree *self = spawner->spawn_tree;
	tree_step *step = g_new(tree_step, 1);
	*step = (tree_step){ self,
			     spawner->model ? spawner->model
					    : self->own.plan->nodes[caller.node].part,
			     .spawner = caller,
			     .spawner_rank = request->rank,
			     .connects = request->connects,
			     .pool = arena_new() };
	step->request = message_copy(step->pool, request);
	g_ptr_array_add(self->spawned, step);
	g_queue_push_tail(&self->waiting, step);
	start_next(self);
}

static void free_relative(void *data)
{
	tree_step *step = data;
	link_abort(step->link);
	g_clear_pointer(&step->pool, arena_free);
	g_free(step);
}

spawn_tree *spawn_tree_new(spawn_tree_step own)
{
	spawn_tree *self = g_new0(spawn_tree, 1);
	self->own = own;
	self->first.spawn_tree = self;
	self->spawned = g_ptr_array_new_with_free_func(free_relative);
	return self;
}

void spawn_tree_free(spawn_tree *self)
{
	if (!self)
		return;
	hub_free(self->hub);
	g_queue_clear(&self->waiting);
	g_ptr_array_unref(self->spawned);
	g_free(self);
}

void spawn_tree_receive(spawn_tree *self, const Routed *routed)
{
	static const hub_host host = { send_to_node, on_spawn };
	if (!self->hub) {
		g_autoptr(arena) pool = arena_new();
		self->hub = hub_new(&host);
		register_step(&self->first, spawn_socket_describe(pool, self->own.plan));
	}
	if (routed->from < self->own.plan->node_count)
		pass_to_hub(&self->first, routed);
}

void spawn_tree_end(spawn_tree *self, end_cause cause, int signal)
{
	if (self->killed || (self->ending && signal != SIGKILL))
		return;
	self->ending = true;
	self->killed = signal == SIGKILL;
	Terminate order = TERMINATE__INIT;
	/* Another step's failure is not theirs, but a time limit is. */
	order.cause = cause == CAUSE_TIME_LIMIT ? cause : CAUSE_CANCEL;
	message_set(&order, signal, (uint32_t)signal);
	for (guint i = 0; i < self->spawned->len; i++) {
		const tree_step *step = self->spawned->pdata[i];
		link_send(step->link, MESSAGE(TERMINATE, terminate, &order));
	}
}

void spawn_tree_tasks_ended(spawn_tree *self, bool failed)
{
	if (self->finished || !self->running)
		return;
	self->finished = true;
	if (self->ending)
		return;
	if (failed) {
		report_info("the step has failed; ending those that it spawned");
		spawn_tree_end(self, CAUSE_CANCEL, SIGTERM);
	} else {
		hub_remove_step(self->hub, &self->first);
	}
}

bool spawn_tree_is_over(const spawn_tree *self)
{
	return self->running == 0;
}

int spawn_tree_exit_status(const spawn_tree *self)
{
	return self->exit_status;
}
