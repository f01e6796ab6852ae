/* MPI_Comm_spawn, in four parts: the socket between two sruns, the head, choosing CPUs, and the
 * srun of a spawned step. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/hostlist.h"
#include "base/install.h"
#include "base/process.h"
#include "base/program.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/listing.h"
#include "cmd/slurm/srun/internal.h"
#include "config/folder.h"
#include "mpi/hub.h"
#include "mpi/spawn_socket.pb-c.h"
#include "mpi/wireup.h"
#include "wire/frame.h"
#include "wire/link.h"
#include "wire/socket.h"

/* The socket between the head of a spawn tree and the srun of a step that it has
 * spawned.
 *
 * Routed messages to and from WIREUP_HUB cross it as they are, and so does the head's Terminate.
 * What the two sruns say to each other is a SpawnMessage, routed from the hub to the hub. */

/* A pointer to a SpawnMessage that lives to the end of the block. */
#define SPAWN_SOCKET_NOTE(KIND, field, value)                                                      \
	(&(SpawnMessage){ PROTOBUF_C_MESSAGE_INIT(&spawn_message__descriptor),                     \
			  .body_case = SPAWN_MESSAGE__BODY_##KIND, .field = (value) })

/* Without the variables that srun takes for options: the order alone decides the step. */
static environment *make_environment(const char *dir)
{
	environment *env = environment_from_strv(environ);
	environment_unset_prefix(env, "SLURM_");
	environment_unset_prefix(env, "SRUN_");
	environment_set(env, FOLDER_VARIABLE, dir);
	return env;
}

/* Starts that srun, for the cluster in `dir`. Returns the head's end of the socket, or -1. */
static int spawn_socket_start(const char *dir, int output, int errors, pid_t *pid, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		fail_errno(error, "cannot make a socket");
		return -1;
	}
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(INSTALL_COMMAND);
	g_autoptr(environment) env = make_environment(dir);
	char *argv[] = { program, "srun", SPAWN_SOCKET_ARGUMENT, NULL };
	/* Ctrl-C is for the head to interpret. */
	program_spec srun = { argv, env, .fds = { 0, output, errors, [SPAWN_SOCKET_FD] = theirs },
			      .renamed = true, .leads = PROGRAM_OWN_SESSION };
	*pid = program_start(&srun, error);
	g_prefix_error(error, "cannot start another srun: ");
	return *pid ? file_steal(&ours) : -1;
}

static Message *spawn_socket_wrap(arena *pool, const SpawnMessage *note)
{
	Routed *routed = message_new(pool, routed);
	routed->from = routed->to = WIREUP_HUB;
	routed->payload.data =
		arena_adopt(pool, g_bytes_unref_to_data(message_pack(note), &routed->payload.len));
	return arena_copy(pool, MESSAGE(ROUTED, routed, routed), sizeof(Message));
}

/* NULL if `message` is no note. */
static const SpawnMessage *spawn_socket_unwrap(arena *pool, const Message *message)
{
	const Routed *routed = message->body_case == MESSAGE__BODY_ROUTED ? message->routed : NULL;
	if (!routed || routed->from != WIREUP_HUB || routed->to != WIREUP_HUB)
		return NULL;
	return message_unpack(pool, &spawn_message__descriptor, routed->payload.data,
			      routed->payload.len);
}

/* It points into `step`. */
static StepStarted *spawn_socket_describe(arena *pool, const plan *step)
{
	StepKey key = plan_step_key(step, 0);
	StepStarted *started = message_new(pool, step_started);
	started->id = key.step;
	StepLayout *layout = started->layout = message_new(pool, step_layout);
	layout->nspace = arena_adopt(pool, wireup_nspace(key.job, key.step, step->launch->secret));
	layout->n_task_nodes = step->task_count;
	layout->task_nodes = step->task_nodes;
	return started;
}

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
	Routed routed = { MESSAGE_OF(routed), .from = WIREUP_HUB, .to = node,
			  .payload = message_bytes(packed) };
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
	FOR_POINTERS (const tree_step *, other, self->spawned) {
		if (other != spawner && other->connects && other->size && other->link)
			return true;
	}
	return false;
}

/* Open MPI tells only the rank that asked, and the others would wait for that one for ever. */
static void refuse_spawn(const tree_step *step, const char *why)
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
		refuse_spawn(step, note->refusal);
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
		refuse_spawn(step, "its step could not be started");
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
			refuse_spawn(step, step->request->unsupported);
		else if (!start(self, step, &error))
			refuse_spawn(step, error->message);
		g_clear_pointer(&step->pool, arena_free);
	}
}

static void on_spawn(hub_caller caller, const SpawnRequest *wanted)
{
	const tree_step *spawner = caller.step;
	spawn_tree *self = spawner->spawn_tree;
	tree_step *step =
		NEW(tree_step, self,
		    spawner->model ? spawner->model : self->own.plan->nodes[caller.node].part,
		    .spawner = caller, .spawner_rank = wanted->rank, .connects = wanted->connects,
		    .pool = arena_new());
	step->request = message_copy(step->pool, wanted);
	g_ptr_array_add(self->spawned, step);
	g_queue_push_tail(&self->waiting, step);
	start_next(self);
}

static void free_step(void *data)
{
	tree_step *step = data;
	link_abort(step->link);
	g_clear_pointer(&step->pool, arena_free);
	g_free(step);
}

spawn_tree *spawn_tree_new(spawn_tree_step own)
{
	spawn_tree *self = NEW(spawn_tree, .own = own);
	self->first.spawn_tree = self;
	self->spawned = g_ptr_array_new_with_free_func(free_step);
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
	FOR_POINTERS (const tree_step *, step, self->spawned)
		link_send(step->link, MESSAGE(TERMINATE, terminate, &order));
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

/* Where in a job there is room for spawned tasks, which take one CPU each.
 *
 * A CPU is free unless a task of a running step needs it. That is more than the controller would
 * give a new step, because one without --exact holds all of the job's CPUs on its nodes. */

/* `needed` counts CPUs by the name of the node. */
static void add_needs(GHashTable *needed, const StepRecord *step)
{
	FOR_REPEATED (const NodeAlloc *, alloc, step, allocs) {
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, alloc->node)) +
			      (size_t)alloc->tasks * MAX(step->shape->cpus_per_task, 1);
		g_hash_table_insert(needed, alloc->node, GSIZE_TO_POINTER(cpus));
	}
}

static GHashTable *count_needed_cpus(const JobRecord *job)
{
	GHashTable *needed = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < job->n_steps; i++) {
		if (job->steps[i]->id != STEP_BATCH && !job->steps[i]->end_us)
			add_needs(needed, job->steps[i]);
	}
	return needed;
}

static bool place_program(const JobRecord *job, const SpawnProgram *program, GHashTable *needed,
			  GString *list, GError **error)
{
	g_autoptr(GPtrArray) hosts = program->hosts ? hostlist_expand(program->hosts, error) : NULL;
	if (program->hosts && !hosts)
		return false;
	uint32_t placed = 0;
	for (size_t i = 0; i < job->n_allocs && placed < program->count; i++) {
		const NodeAlloc *alloc = job->allocs[i];
		if (alloc->lost || (hosts && !g_ptr_array_find_with_equal_func(hosts, alloc->node,
									       g_str_equal, NULL)))
			continue;
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, alloc->node));
		for (; cpus < alloc->cpu_count && placed < program->count; cpus++, placed++)
			g_string_append_printf(list, "%s%s", list->len ? "," : "", alloc->node);
		g_hash_table_insert(needed, alloc->node, GSIZE_TO_POINTER(cpus));
	}
	return placed == program->count ||
	       fail(error, ERROR_NODES_BUSY,
		    "%u task(s) are asked for, and job %u has %u free CPU(s)%s%s", program->count,
		    job->id, placed, hosts ? " on " : "", hosts ? program->hosts : "");
}

/* A node's name for each task, set apart by commas: the job's nodes are filled in their order.
 * `job` comes with its steps. Too few free CPUs is ERROR_NODES_BUSY. */
static char *choose_nodes(const JobRecord *job, const SpawnRequest *wanted, GError **error)
{
	g_autoptr(GHashTable) needed = count_needed_cpus(job);
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < wanted->n_programs; i++) {
		if (!place_program(job, wanted->programs[i], needed, list, error))
			return NULL;
	}
	return g_string_free(g_steal_pointer(&list), FALSE);
}

uint32_t spawn_placement_universe_size(const StepGranted *granted)
{
	const JobRecord *job = granted->parts[0]->job;
	g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
	uint32_t size = 0;
	for (size_t i = 0; i < granted->n_parts; i++) {
		size += granted->parts[i]->step->tasks;
		if (granted->parts[i]->job->id == job->id)
			add_needs(needed, granted->parts[i]->step);
	}
	FOR_REPEATED (const NodeAlloc *, alloc, job, allocs) {
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, alloc->node));
		if (!alloc->lost && cpus < alloc->cpu_count)
			size += alloc->cpu_count - (uint32_t)cpus;
	}
	return size;
}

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
			return choose_nodes(jobs->pdata[i], order->request, error);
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
	spawned *self = NEW(spawned, .own = own);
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
