#include "mpi/pmix/server/relay.h"

#include <netinet/tcp.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "mpi/pmix/owner.h"

#define CHUNK_BYTES (64 * KIB)

typedef struct {
	uv_loop_t *loop;
	loop_watch *listener;
	uint16_t server_port;
	void (*quit)(const char *why);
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
		self->quit(error->message);
}

void relay_start(uv_loop_t *loop, int listener, uint16_t server_port, void (*quit)(const char *why))
{
	relay *self = g_new(relay, 1);
	*self = (relay){ loop, loop_watch_new(loop, listener, UV_READABLE, on_connection, self),
			 server_port, quit };
}
