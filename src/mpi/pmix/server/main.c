/* pmix-server: libpmix's server for one step on one node. A shepherd starts it with the descriptors
 * of channel.h, and kills it. It never finalizes libpmix, which can hang after a client has died.
 * What it writes to standard error before it exits is shown to the user. */
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "mpi/pmix/owner.h"
#include "mpi/pmix/server/calls.h"
#include "mpi/pmix/server/nspace.h"

static wire_link *shepherd;

static const HelperSetup *setup;

G_GNUC_NORETURN static void quit(const char *why)
{
	if (setup && setup->memory_folder)
		file_remove_tree(setup->memory_folder);
	(void)fprintf(stderr, "%s\n", why);
	_exit(1);
}

/* Carries bytes between the port that the tasks were told of and the one that libpmix opened later.
 * It admits only this process's own user, by the kernel's word. */

#define CHUNK_BYTES (64 * KIB)

typedef struct {
	uv_loop_t *loop;
	loop_watch *listener;
	uint16_t server_port;
} relay;

/* An end is not read while the other has a backlog, which bounds that to one chunk. */
typedef struct {
	loop_watch *ends[2];
	GByteArray *backlogs[2]; /* what has yet to be written to each end */
} connection;

static bool would_block(void)
{
	return errno == EAGAIN || errno == EINTR;
}

/* Returns false when either end has closed. */
static bool pump(connection *self, int from, int to)
{
	GByteArray *backlog = self->backlogs[to];
	if (!backlog->len) {
		uint8_t chunk[CHUNK_BYTES];
		ssize_t got = recv(loop_watch_fd(self->ends[from]), chunk, sizeof(chunk), 0);
		if (got <= 0)
			return got < 0 && would_block();
		g_byte_array_append(backlog, chunk, (guint)got);
	}
	ssize_t sent =
		send(loop_watch_fd(self->ends[to]), backlog->data, backlog->len, MSG_NOSIGNAL);
	if (sent < 0)
		return would_block();
	g_byte_array_remove_range(backlog, 0, (guint)sent);
	return true;
}

static void on_ready(void *context)
{
	connection *self = context;
	bool open = pump(self, 0, 1) && pump(self, 1, 0);
	for (int end = 0; end < 2; end++) {
		if (open) {
			loop_watch_set(self->ends[end],
				       (self->backlogs[end]->len ? UV_WRITABLE : 0) |
					       (self->backlogs[!end]->len ? 0 : UV_READABLE));
		} else {
			loop_watch_free(self->ends[end]);
			g_byte_array_unref(self->backlogs[end]);
		}
	}
	if (!open)
		g_free(self);
}

static void join(uv_loop_t *loop, const int fds[2])
{
	connection *self = g_new(connection, 1);
	for (int end = 0; end < 2; end++) {
		setsockopt(fds[end], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		self->ends[end] = loop_watch_new(loop, fds[end], UV_READABLE, on_ready, self);
		self->backlogs[end] = g_byte_array_new();
	}
}

static bool admit(const relay *self, GError **error)
{
	auto_close int client = accept4(loop_watch_fd(self->listener), NULL, NULL, SOCK_CLOEXEC);
	if (client < 0)
		return would_block() || errno == ECONNABORTED ||
		       fail_errno(error, "cannot accept a task's connection");
	uid_t owner = 0;
	if (!owner_of_peer(client, &owner, error))
		return false;
	if (owner != geteuid())
		return true;

	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(self->server_port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	auto_close int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof(address)) < 0)
		return fail_errno(error, "cannot connect to libpmix");
	join(self->loop, (int[]){ file_steal(&client), file_steal(&server) });
	return true;
}

static void on_connection(void *context)
{
	const relay *self = context;
	g_autoptr(GError) error = NULL;
	if (!admit(self, &error))
		quit(error->message);
}

/* Takes over `listener`, and runs as long as the process. */
static void relay_start(uv_loop_t *loop, int listener, uint16_t server_port)
{
	relay *self = g_new(relay, 1);
	*self = (relay){ loop, loop_watch_new(loop, listener, UV_READABLE, on_connection, self),
			 server_port };
}

/* Keeps other users off libpmix's own loopback port.
 *
 * libpmix reads a new client's handshake with a blocking call, on the one thread that serves all
 * tasks, so a silent connection stalls the step. It has no setting for that. But the dynamic linker
 * prefers this program's accept to the C library's, and so another user's connection is closed
 * before libpmix sees it. */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int accept(int listener, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	int client = accept4(listener, address, size, SOCK_CLOEXEC);
	uid_t owner = OWNER_NOBODY;
	if (client < 0 || (owner_of_peer(client, &owner, NULL) && owner == geteuid()))
		return client;
	close(client);
	/* On most other errors libpmix stops listening. */
	errno = EAGAIN;
	return -1;
}

/* The link to the shepherd. */

static void start(const HelperSetup *received)
{
	/* Like everything that is made here, it lasts as long as the process. */
	setup = message_copy(arena_new(), received);
	pmix_server_module_t *module = calls_open(uv_default_loop(), shepherd, setup);
	g_autoptr(GError) error = NULL;
	uint16_t port = 0;
	if (!nspace_serve(setup, module, &port, &error))
		quit(error->message);
	relay_start(uv_default_loop(), CHANNEL_LISTENER_FD, port);
}

static void on_message(void *context, Message *envelope)
{
	g_autoptr(arena) pool = arena_new();
	const HelperMessage *message = channel_decode(pool, envelope);
	if (!message || (message->body_case == HELPER_MESSAGE__BODY_SETUP) == (setup != NULL))
		quit("the shepherd sent a message that is damaged or out of order");
	if (setup)
		calls_receive(message);
	else
		start(message->setup);
}

static void on_broken(void *context, const GError *why)
{
	quit(why->message);
}

int main(void)
{
	static const link_handlers handlers = { on_message, on_broken };
	if (fcntl(CHANNEL_FD, F_GETFD) < 0 || fcntl(CHANNEL_LISTENER_FD, F_GETFD) < 0)
		quit("pmix-server is started by Slipway, for a step whose tasks use PMIx");

	/* Each task takes three descriptors: two in the relay and one in libpmix. */
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);

	shepherd = link_open(uv_default_loop(), CHANNEL_FD, &handlers, NULL);
	return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
