/* PMIx in the shepherd. Tasks are told of a loopback port, and the server is started when the first
 * of them connects, so a step that never speaks PMIx pays for one socket. From then on this file
 * carries the server's fences and direct modex between nodes. */
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bitset.h"
#include "base/file.h"
#include "base/install.h"
#include "base/program.h"
#include "base/text.h"
#include "mpi/modex.h"
#include "mpi/pmix/helper.h"
#include "mpi/variables.h"
#include "mpi/world.h"

#define LOG_NAME "pmix-server.log"
#define LOG_SHOWN_BYTES 400
#define LOADER_FAILURE 127
#define INSTALL_HINT                                                                               \
	"PMIx needs libpmix " PMIX_FLOOR " or later (on Debian, the package libpmix2) on every "   \
	"node"

bool helper_is_built(void)
{
	g_autofree char *program = install_path(HELPER_PROGRAM);
	return access(program, F_OK) == 0;
}

/* The shepherd's own, with the user's settings for libpmix, which must match the tasks'. */
static environment *make_environment(const wireup_step *step)
{
	environment *env = environment_from_strv(environ);
	environment_unset_prefix(env, "PMIX_");
	environment_unset_prefix(env, "HWLOC_");
	if (step->user_environment) {
		for (char *const *each = environment_strv(step->user_environment); *each; each++) {
			if (g_str_has_prefix(*each, "PMIX_MCA_"))
				environment_put(env, *each);
		}
	}
	/* The tasks were told of this store before the server ran. It also makes no files. */
	environment_set(env, "PMIX_MCA_gds", "hash");
	/* Loading hwloc's plug-ins takes longer than all the rest of the start. */
	environment_set(env, "HWLOC_PLUGINS_PATH", "/dev/null");
	/* libpmix will not start for a user who has no home. */
	environment_default(env, "HOME", step->scratch_dir);
	return env;
}

/* The server gets a copy of `listener`. `step->scratch_dir` must exist. */
static bool helper_start(helper *self, uv_loop_t *loop, const wireup_step *step, int listener,
			 const link_handlers *handlers, void *context, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make a socket");
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(HELPER_PROGRAM);
	if (access(program, X_OK) < 0)
		return fail(error, ERROR_SYSTEM, "cannot run %s: %s%s", program, g_strerror(errno),
			    errno == ENOENT ? "; " HELPER_BUILD_HINT : "");
	g_autofree char *log_path = g_build_filename(step->scratch_dir, LOG_NAME, NULL);
	auto_close int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (log < 0)
		return fail_errno(error, "cannot open %s", log_path);
	g_autoptr(environment) env = make_environment(step);
	/* A signal for the tasks may go to everything below the shepherd. */
	sigset_t all;
	sigfillset(&all);
	program_spec server = {
		(char *[]){ program, NULL }, env, .mask = &all,
		.fds = { 0, 0, log, [CHANNEL_FD] = theirs, [CHANNEL_LISTENER_FD] = listener }
	};
	pid_t pid = program_start(&server, error);
	if (!pid)
		return false;
	*self = (helper){ pid, link_open(loop, file_steal(&ours), handlers, context) };
	return true;
}

/* Kills and reaps it, unless it has been reaped. */
static void helper_stop(helper *self)
{
	/* Only the pid of a child that nobody has reaped is sure to be the server's still. */
	if (self->pid && waitpid(self->pid, NULL, WNOHANG) == 0) {
		kill(self->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
	}
	link_abort(self->link);
	*self = (helper){ 0 };
}

static char *read_log_end(const wireup_step *step)
{
	g_autofree char *log = g_build_filename(step->scratch_dir, LOG_NAME, NULL);
	auto_close int fd = open(log, O_RDONLY | O_CLOEXEC);
	char words[LOG_SHOWN_BYTES + 1] = { 0 };
	off_t start = lseek(fd, 0, SEEK_END) - LOG_SHOWN_BYTES;
	if (pread(fd, words, LOG_SHOWN_BYTES, MAX(start, 0)) < 0)
		words[0] = 0;
	return text_printable(g_strstrip(g_strdelimit(words, "\n", ' ')));
}

/* The end of a sentence about a server that has ended by itself. */
static char *helper_explain_exit(const wireup_step *step, int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(wait_status),
				       g_strsignal(WTERMSIG(wait_status)));
	g_autofree char *words = read_log_end(step);
	int status = WEXITSTATUS(wait_status);
	return g_strdup_printf("exited with status %d%s%s%s", status, *words ? ": " : "", words,
			       status == LOADER_FAILURE ? "; " INSTALL_HINT : "");
}

/* The port, and the server's requests. */

typedef struct {
	world *world;
	char *nspace;
	char *uri;
	char *host_name;
	char *memory_folder;
	loop_watch *listener; /* until the server takes it over, or the tasks have ended */
	helper server;
	uint32_t running_tasks;
	modex_relay *modex;
} pmix_node;

typedef struct {
	pmix_node *service;
	uint32_t request_id;
} open_fence;

/* libpmix tells nodes apart by name alone, so one that comes again gets a suffix. */
static GPtrArray *distinct_node_names(const wireup_step *step, uint32_t count)
{
	GPtrArray *names = g_ptr_array_new_full(count, g_free);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t node = 0; node < count; node++) {
		const char *name = step->node_names[node];
		g_ptr_array_add(names, g_hash_table_add(seen, (char *)name)
					       ? g_strdup(name)
					       : g_strdup_printf("%s+%u", name, node));
	}
	return names;
}

static void reply_to_server(pmix_node *self, uint32_t request_id, const void *data, size_t size)
{
	ModexReply reply = channel_reply(request_id, true, data, size);
	channel_send(self->server.link, HELPER_MESSAGE(REPLY, reply, &reply));
}

static void on_fence_done(void *context, const void *data, size_t size)
{
	const open_fence *open = context;
	reply_to_server(open->service, open->request_id, data, size);
}

static int64_t fence_deadline_us(const pmix_node *self, const HelperFence *fence)
{
	return fence->timeout_ms ? clock_now_us() + (int64_t)fence->timeout_ms * 1000
				 : world_deadline_us(self->world, fence->collects);
}

/* The server has checked that the ranks exist, and that one of them is on this node. */
static void enter_fence(pmix_node *self, const HelperFence *fence)
{
	g_auto(bitset) members = { 0 };
	for (size_t i = 0; i < fence->n_ranks; i++)
		bitset_add(&members, self->world->step->task_nodes[fence->ranks[i]]);
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (int node = -1; (node = bitset_next(&members, node + 1)) >= 0;)
		g_array_append_val(nodes, node);

	/* Of the ranks as little-endian words, so that every node finds the same name. */
	g_autoptr(GChecksum) name = g_checksum_new(G_CHECKSUM_SHA256);
	for (size_t i = 0; i < fence->n_ranks; i++) {
		uint32_t word = GUINT32_TO_LE(fence->ranks[i]);
		g_checksum_update(name, (const guchar *)&word, sizeof(word));
	}
	open_fence open = { self, fence->request_id };
	fence_entry entry = { .name = fence->n_ranks ? g_checksum_get_string(name) : "pmix",
			      .nodes = (const uint32_t *)(void *)nodes->data,
			      .node_count = nodes->len,
			      .data = fence->data.data,
			      .size = fence->data.len,
			      .deadline_us = fence_deadline_us(self, fence),
			      .done = on_fence_done,
			      .context = g_memdup2(&open, sizeof(open)),
			      .free_context = g_free };
	world_fence(self->world, &entry);
}

/* Open MPI hands its own variables on to the ranks that it spawns, and ours with them. */
static void ask_hub(const pmix_node *self, HubRequest *request)
{
	if (request->body_case == HUB_REQUEST__BODY_SPAWN) {
		SpawnRequest *spawn = request->spawn;
		spawn->n_variables = variables_drop_defaults(spawn->variables, spawn->n_variables,
							     self->world->step);
	}
	effects_send(&self->world->out, WIREUP_HUB,
		     PEER_MESSAGE(HUB_REQUEST, hub_request, request));
}

static void on_server_message(void *context, Message *envelope)
{
	pmix_node *self = context;
	world *shared = self->world;
	g_autoptr(arena) pool = arena_new();
	const HelperMessage *message = channel_decode(pool, envelope);
	switch (message ? message->body_case : HELPER_MESSAGE__BODY__NOT_SET) {
	case HELPER_MESSAGE__BODY_CONNECTED:
		world_rank_began(shared, message->connected->rank, world_deadline_us(shared, true));
		break;
	case HELPER_MESSAGE__BODY_FINALIZED:
		world_rank_finalized(shared, message->finalized->rank);
		reply_to_server(self, message->finalized->request_id, NULL, 0);
		break;
	case HELPER_MESSAGE__BODY_ABORTED:
		world_rank_aborted(shared, message->aborted->rank, message->aborted->abort_code,
				   message->aborted->abort_message);
		reply_to_server(self, message->aborted->request_id, NULL, 0);
		break;
	case HELPER_MESSAGE__BODY_FENCE:
		enter_fence(self, message->fence);
		break;
	case HELPER_MESSAGE__BODY_MODEX:
		modex_request(self->modex, shared->step->node, message->modex);
		break;
	case HELPER_MESSAGE__BODY_REPLY:
		modex_reply(self->modex, message->reply);
		break;
	case HELPER_MESSAGE__BODY_HUB_REQUEST:
		ask_hub(self, message->hub_request);
		break;
	case HELPER_MESSAGE__BODY_COLLECTIVE_OVERDUE:
		effects_abort(
			&shared->out, 1,
			"MPI wire-up timed out on %s, in a connect or a fence with another step",
			world_node_name(shared));
		break;
	default:
		effects_abort(&shared->out, 1, "the PMIx server on %s sent a damaged message",
			      world_node_name(shared));
	}
}

/* A server that has gone is reported when it is reaped, with its exit status. */
static void on_server_link_broken(void *context, const GError *why)
{
	pmix_node *self = context;
	if (why->code != ERROR_UNREACHABLE)
		effects_abort(&self->world->out, 1, "cannot read from the PMIx server on %s: %s",
			      world_node_name(self->world), why->message);
}

static void send_setup(pmix_node *self)
{
	const wireup_step *step = self->world->step;
	g_autoptr(GPtrArray) names = distinct_node_names(step, step->node_count);
	g_autofree char *job_id = g_strdup_printf("%u.%u", step->job, step->step);
	int64_t deadline_us = world_deadline_us(self->world, true);
	HelperSetup setup = { MESSAGE_OF(helper_setup),   .nspace = self->nspace,
			      .job_id = job_id,           .node = step->node,
			      .n_node_names = names->len, .node_names = (char **)names->pdata };
	setup.n_task_nodes = setup.n_task_apps = step->task_count;
	setup.task_nodes = (uint32_t *)step->task_nodes;
	setup.task_apps = (uint32_t *)step->task_apps;
	setup.folder = (char *)step->scratch_dir;
	setup.memory_folder = self->memory_folder;
	setup.topology_path = (char *)step->topology_path;
	setup.tasks_are_root = step->tasks_are_root;
	message_set(&setup, universe_size, step->universe_size);
	setup.oversubscribed = step->oversubscribed;
	setup.modex_timeout_ms = deadline_us == TIME_NEVER ? 0 : clock_ms_until(deadline_us);
	channel_send(self->server.link, HELPER_MESSAGE(SETUP, setup, &setup));
}

static void start_server(void *context)
{
	static const link_handlers handlers = { on_server_message, on_server_link_broken };
	pmix_node *self = context;
	world *shared = self->world;
	g_autoptr(GError) error = NULL;
	if (!helper_start(&self->server, shared->loop, shared->step, loop_watch_fd(self->listener),
			  &handlers, self, &error)) {
		effects_abort(&shared->out, 1, "cannot start the PMIx server on %s: %s",
			      world_node_name(shared), error->message);
	} else {
		self->memory_folder = backing_move_to_memory(shared->step);
		send_setup(self);
	}
	g_clear_pointer(&self->listener, loop_watch_free);
}

/* The request may come before any task here has connected. The server then holds it. */
static bool ask_server(void *context, const ModexRequest *request)
{
	pmix_node *self = context;
	if (self->listener)
		start_server(self);
	channel_send(self->server.link, HELPER_MESSAGE(MODEX, modex, (ModexRequest *)request));
	return self->server.link != NULL;
}

static void answer_server(void *context, const ModexReply *reply)
{
	const pmix_node *self = context;
	channel_send(self->server.link, HELPER_MESSAGE(REPLY, reply, (ModexReply *)reply));
}

static int listen_on_loopback(uint16_t *port, GError **error)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	auto_close int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    listen(fd, SOMAXCONN) < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
		fail_errno(error, "cannot open a loopback port for PMIx");
		return -1;
	}
	*port = ntohs(address.sin_port);
	return file_steal(&fd);
}

static void *open_service(world *shared, GError **error)
{
	const wireup_step *step = shared->step;
	uint16_t port = 0;
	auto_close int listener = listen_on_loopback(&port, error);
	if (listener < 0)
		return NULL;
	g_autoptr(GPtrArray) names = distinct_node_names(step, step->node + 1);
	pmix_node *self = NEW(pmix_node, .world = shared,
			      .nspace = wireup_nspace(step->job, step->step, step->secret));
	self->uri =
		g_strdup_printf(CHANNEL_SERVER_NSPACE ".%u;tcp4://127.0.0.1:%u", step->node, port);
	self->host_name = g_strdup(names->pdata[step->node]);
	self->listener = loop_watch_new(shared->loop, file_steal(&listener), UV_READABLE,
					start_server, self);
	self->running_tasks = shared->local_task_count;
	self->modex =
		modex_new(step, &shared->out, (modex_server){ ask_server, answer_server, self });
	return self;
}

static void close_service(void *context)
{
	pmix_node *self = context;
	loop_watch_free(self->listener);
	helper_stop(&self->server);
	if (self->memory_folder)
		file_remove_tree(self->memory_folder);
	modex_free(self->modex);
	g_free(self->memory_folder);
	g_free(self->host_name);
	g_free(self->uri);
	g_free(self->nspace);
	g_free(self);
}

/* What PMIx_server_setup_fork would give, if the server were running. */
static bool prepare_task(void *context, uint32_t rank, environment *env, int *fd, GError **error)
{
	static const char *const uri_names[] = { "PMIX_SERVER_URI2", "PMIX_SERVER_URI21",
						 "PMIX_SERVER_URI3", "PMIX_SERVER_URI4",
						 "PMIX_SERVER_URI41" };
	const pmix_node *self = context;
	for (size_t i = 0; i < G_N_ELEMENTS(uri_names); i++)
		environment_set(env, uri_names[i], self->uri);
	environment_set(env, "PMIX_NAMESPACE", self->nspace);
	environment_setf(env, "PMIX_RANK", "%u", rank);
	environment_set(env, "PMIX_HOSTNAME", self->host_name);
	environment_set(env, "PMIX_VERSION", WIREUP_PMIX_VERSION);
	environment_set(env, "PMIX_SECURITY_MODE", "native");
	environment_set(env, "PMIX_GDS_MODULE", "hash");
	environment_set(env, "PMIX_BFROP_BUFFER_TYPE", "PMIX_BFROP_BUFFER_NON_DESC");
	environment_set(env, "PMIX_SERVER_TMPDIR", self->world->step->scratch_dir);
	environment_set(env, "PMIX_SYSTEM_TMPDIR", self->world->step->scratch_dir);
	return true;
}

static void stop_server(void *context)
{
	pmix_node *self = context;
	g_clear_pointer(&self->listener, loop_watch_free);
	helper_stop(&self->server);
	modex_give_up(self->modex, self->world->step->node);
}

static void task_exited(void *context, uint32_t rank, int wait_status)
{
	pmix_node *self = context;
	if (--self->running_tasks == 0)
		stop_server(self);
}

static void child_exited(void *context, pid_t pid, int wait_status)
{
	pmix_node *self = context;
	if (pid != self->server.pid)
		return;
	self->server.pid = 0;
	helper_stop(&self->server);
	g_autofree char *ending = helper_explain_exit(self->world->step, wait_status);
	effects_abort(&self->world->out, 1, "the PMIx server on %s %s",
		      world_node_name(self->world), ending);
}

static void receive(void *context, uint32_t from, const PeerMessage *message)
{
	const pmix_node *self = context;
	modex_receive(self->modex, from, message);
	if (message->body_case == PEER_MESSAGE__BODY_HUB_REPLY)
		channel_send(self->server.link,
			     HELPER_MESSAGE(HUB_REPLY, hub_reply, message->hub_reply));
}

const world_service pmix_service = {
	.protocol = WIREUP_PMIX,
	.open = open_service,
	.close = close_service,
	.prepare_task = prepare_task,
	.task_exited = task_exited,
	.stop_helpers = stop_server,
	.child_exited = child_exited,
	.receive = receive,
};
