/* Each task's PMI_FD. A task is not read from while a reply waits to go out to it, so one that
 * never reads holds up only itself. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/number.h"
#include "base/process.h"
#include "base/text.h"
#include "mpi/pmi/pmi.h"

struct pmi_probe {
	world *world;
	pmi_request *open; /* or NULL */
};

static void pmi_probe_free(pmi_probe *self)
{
	if (self)
		g_clear_pointer(&self->open, pmi_request_unref);
	g_free(self);
}

static bool begin(pmi_request *request, uint32_t *size, GError **error)
{
	if (!number_parse_u32(pmi_field(request, "bytes"), 0, PROBE_MAX_BYTES, size))
		return fail(error, ERROR_PROTOCOL, "\"bytes\" is not a number up to %zu",
			    PROBE_MAX_BYTES);
	if (request->probe->open)
		return fail(error, ERROR_PROTOCOL, "its node has a probe open already");
	request->probe->open = pmi_request_ref(request);
	return true;
}

static void finish(void *context, const void *data, size_t size)
{
	pmi_probe *self = context;
	g_autoptr(pmi_request) request = g_steal_pointer(&self->open);
	g_autofree char *reply = g_strdup_printf("cmd=slipway_result rc=0 bytes=%zu\n", size);
	if (request)
		pmi_reply(request, reply);
}

bool pmi_probe_echo(pmi_request *request, GError **error)
{
	const wireup_step *step = request->world->step;
	uint32_t node = 0;
	uint32_t size = 0;
	if (!number_parse_u32(pmi_field(request, "node"), 0, step->node_count - 1, &node) ||
	    node == step->node)
		return fail(error, ERROR_PROTOCOL, "\"node\" is not another node of the step");
	if (!begin(request, &size, error))
		return false;
	g_autofree uint8_t *data = g_malloc0(size);
	Echo echo = { MESSAGE_OF(echo), .data = (ProtobufCBinaryData){ size, data } };
	effects_send(&request->world->out, node, PEER_MESSAGE(ECHO_REQUEST, echo_request, &echo));
	return true;
}

bool pmi_probe_fence(pmi_request *request, GError **error)
{
	uint32_t size = 0;
	if (!begin(request, &size, error))
		return false;
	g_autofree uint8_t *data = g_malloc0(size);
	fence_entry entry = { .name = "probe",
			      .data = data,
			      .size = size,
			      .deadline_us = world_deadline_us(request->world, false),
			      .done = finish,
			      .context = request->probe };
	world_fence(request->world, &entry);
	return true;
}

/* Ignores messages that are not its own. */
static void pmi_probe_receive(pmi_probe *self, uint32_t from, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_ECHO_REQUEST)
		effects_send(&self->world->out, from,
			     PEER_MESSAGE(ECHO_REPLY, echo_reply, message->echo_request));
	else if (message->body_case == PEER_MESSAGE__BODY_ECHO_REPLY)
		finish(self, message->echo_reply->data.data, message->echo_reply->data.len);
}

/* The tasks' sockets. */

#define READ_BYTES (16 * KIB)
/* More than a socket holds: the bound is for a task whose children write on after it. */
#define LAST_READS 64
#define ABORT_EXIT_WAIT_MS 1000

typedef struct {
	world *world;
	pmi_store *store;
	GHashTable *tasks; /* by rank */
	pmi_probe *probe;
} pmi_server;

struct pmi_task {
	pmi_server *server;
	uint32_t rank;
	loop_watch *watch;          /* NULL once closed */
	const pmi_dialect *dialect; /* NULL before init and after finalize */
	GString *input;
	GString *output;
	char *abort_message; /* see pmi_abort_on_exit */
	loop_timer *abort_timer;
};

pmi_request *pmi_request_ref(pmi_request *request)
{
	return g_rc_box_acquire(request);
}

static void clear_request(void *request)
{
	g_hash_table_unref(((pmi_request *)request)->fields);
}

void pmi_request_unref(void *request)
{
	g_rc_box_release_full(request, clear_request);
}

static pmi_request *new_request(pmi_task *task)
{
	pmi_request request = { task,
				task->server->world,
				task->server->store,
				task->rank,
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
				task->server->probe };
	return g_rc_box_dup(sizeof(request), &request);
}

const char *pmi_field(const pmi_request *request, const char *name)
{
	return g_hash_table_lookup(request->fields, name);
}

/* A task that takes no more replies may still have left requests to read, such as an abort. */
static void flush(pmi_task *task)
{
	GString *output = task->output;
	ssize_t sent = send(loop_watch_fd(task->watch), output->str, output->len, MSG_NOSIGNAL);
	if (sent >= 0)
		g_string_erase(output, 0, sent);
	else if (errno != EAGAIN && errno != EINTR)
		g_string_truncate(output, 0);
	loop_watch_set(task->watch, output->len ? UV_WRITABLE : UV_READABLE);
}

void pmi_reply(const pmi_request *request, const char *text)
{
	pmi_task *task = request->task;
	if (!task->watch)
		return;
	g_string_append(task->output, text);
	flush(task);
}

void pmi_finalize(const pmi_request *request)
{
	request->task->dialect = NULL;
	world_rank_finalized(request->world, request->rank);
}

static void on_abort_timer(void *context)
{
	pmi_task *task = context;
	world_rank_aborted(task->server->world, task->rank, 1, task->abort_message);
}

void pmi_abort_on_exit(const pmi_request *request, const char *message)
{
	pmi_task *task = request->task;
	if (task->abort_message)
		return;
	task->abort_message = g_strdup(message ? message : "");
	task->abort_timer = loop_timer_new(request->world->loop, on_abort_timer, task);
	loop_timer_after(task->abort_timer, ABORT_EXIT_WAIT_MS);
}

/* A version that we do not have is answered with an error and one that we do. */
static void greet(pmi_request *request)
{
	const char *version = pmi_field(request, "pmi_version");
	const pmi_dialect *dialect = g_strcmp0(version, "1") ? &pmi2_dialect : &pmi1_dialect;
	bool known = dialect == &pmi1_dialect || !g_strcmp0(version, "2");
	g_autofree char *reply =
		g_strdup_printf("cmd=response_to_init rc=%d pmi_version=%u pmi_subversion=%u\n",
				known ? 0 : -1, dialect->version, dialect->subversion);
	pmi_reply(request, reply);
	if (!known)
		return;
	request->task->dialect = dialect;
	/* PMI's own barrier keeps the time. */
	world_rank_began(request->world, request->rank, TIME_NEVER);
}

static bool serve(pmi_request *request, GError **error)
{
	const char *name = pmi_field(request, "cmd");
	if (!name)
		return fail(error, ERROR_PROTOCOL, "it has no command");
	if (!strcmp(name, "init")) {
		greet(request);
		return true;
	}
	if (!request->task->dialect)
		return fail(error, ERROR_PROTOCOL, "\"%.40s\" came before \"init\"", name);
	const pmi_command *command = request->task->dialect->commands;
	while (command->name && strcmp(command->name, name))
		command++;
	if (!command->name)
		return fail(error, ERROR_PROTOCOL, "there is no command \"%.40s\"", name);
	for (size_t i = 0; i < G_N_ELEMENTS(command->required); i++) {
		const char *field = command->required[i];
		if (field && !pmi_field(request, field))
			return fail(error, ERROR_PROTOCOL, "\"%s\" has no \"%s\"", name, field);
	}
	return command->serve(request, error);
}

static bool serve_input(pmi_task *task, GError **error)
{
	GString *input = task->input;
	if (memchr(input->str, 0, input->len))
		return fail(error, ERROR_PROTOCOL, "it is not text");
	while (input->len) {
		/* The greeting is a line of PMI-1 in either dialect. */
		const pmi_dialect *dialect = task->dialect ? task->dialect : &pmi1_dialect;
		g_autoptr(pmi_request) request = new_request(task);
		size_t used = 0;
		if (!dialect->parse(input->str, input->len, &used, request->fields, error))
			return false;
		if (!used)
			break;
		g_string_erase(input, 0, (gssize)used);
		if (!serve(request, error))
			return false;
	}
	return input->len <= PMI_REQUEST_MAX_BYTES ||
	       fail(error, ERROR_PROTOCOL, "it is longer than %zu bytes", PMI_REQUEST_MAX_BYTES);
}

/* Returns whether there may be more to read. */
static bool read_once(pmi_task *task)
{
	char chunk[READ_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(recv(loop_watch_fd(task->watch), chunk, sizeof(chunk), 0));
	if (got < 0 && errno == EAGAIN)
		return false;
	if (got > 0) {
		g_autoptr(GError) error = NULL;
		g_string_append_len(task->input, chunk, got);
		if (serve_input(task, &error))
			return true;
		world *shared = task->server->world;
		g_autofree char *shown = text_printable(error->message);
		effects_abort(&shared->out, 1, "rank %u on %s sent a malformed PMI request: %s",
			      task->rank, world_node_name(shared), shown);
	}
	g_clear_pointer(&task->watch, loop_watch_free);
	return false;
}

static void on_ready(void *context)
{
	pmi_task *task = context;
	if (task->output->len)
		flush(task);
	else
		read_once(task);
}

static void free_task(void *data)
{
	pmi_task *task = data;
	loop_watch_free(task->watch);
	g_string_free(task->input, TRUE);
	g_string_free(task->output, TRUE);
	g_free(task->abort_message);
	loop_timer_free(task->abort_timer);
	g_free(task);
}

static void *open_server(world *shared, GError **error)
{
	pmi_server server = { shared, pmi_store_new(shared),
			      g_hash_table_new_full(NULL, NULL, NULL, free_task),
			      NEW(pmi_probe, shared) };
	return g_memdup2(&server, sizeof(server));
}

static void close_server(void *self)
{
	pmi_server *server = self;
	pmi_store_free(server->store);
	pmi_probe_free(server->probe);
	g_hash_table_unref(server->tasks);
	g_free(server);
}

static bool prepare_task(void *self, uint32_t rank, environment *env, int *fd, GError **error)
{
	pmi_server *server = self;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make the PMI socket of rank %u", rank);
	pmi_task *task = NEW(pmi_task, .server = server, .rank = rank);
	task->watch = loop_watch_new(server->world->loop, ends[0], UV_READABLE, on_ready, task);
	task->input = g_string_new(NULL);
	task->output = g_string_new(NULL);
	g_hash_table_insert(server->tasks, GUINT_TO_POINTER(rank), task);

	*fd = ends[1];
	environment_setf(env, "PMI_FD", "%d", WIREUP_TASK_FD);
	environment_setf(env, "PMI_RANK", "%u", rank);
	environment_setf(env, "PMI_SIZE", "%u", server->world->step->task_count);
	environment_set(env, "PMI_JOBID", pmi_store_name(server->store));
	return true;
}

/* A task's exit can be reported before its last request is read. */
static void task_exited(void *self, uint32_t rank, int wait_status)
{
	pmi_server *server = self;
	pmi_task *task = g_hash_table_lookup(server->tasks, GUINT_TO_POINTER(rank));
	if (!task)
		return;
	for (int reads = 0; task->watch && reads < LAST_READS && read_once(task);)
		reads++;
	g_clear_pointer(&task->watch, loop_watch_free);
	if (task->abort_message)
		world_rank_aborted(server->world, rank, MAX(process_shell_status(wait_status), 1),
				   task->abort_message);
}

static void receive(void *self, uint32_t from, const PeerMessage *message)
{
	const pmi_server *server = self;
	pmi_probe_receive(server->probe, from, message);
}

const world_service pmi_service = {
	.protocol = WIREUP_PMI,
	.open = open_server,
	.close = close_server,
	.prepare_task = prepare_task,
	.task_exited = task_exited,
	.receive = receive,
};
