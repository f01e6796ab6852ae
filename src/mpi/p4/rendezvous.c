/* srun's server for the rendezvous. No connection is accepted before the announcement. Early
 * requests wait in the kernel's backlog, where they cost no descriptor and have no deadline. */
#include "mpi/p4/rendezvous.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/number.h"
#include "wire/listener.h"

/* Whose socket holds a port of this host, by the kernel's tables in /proc/net. */

typedef enum {
	PORT_UDP,
	PORT_TCP_LISTENER,
} port_kind;

/* The columns of a row such as "3: 0100007F:9C40 00000000:0000 0A 00000000:00000000 ...". */
enum {
	COLUMN_LOCAL = 1,
	COLUMN_STATE = 3,
	COLUMN_UID = 7,
	COLUMN_COUNT
};

static bool row_is_foreign(char *row, port_kind kind, uint16_t port, uid_t user)
{
	const char *columns[COLUMN_COUNT];
	for (int i = 0; i < COLUMN_COUNT; i++) {
		columns[i] = strtok_r(i ? NULL : row, " ", &row);
		if (!columns[i])
			return false;
	}
	const char *colon = strchr(columns[COLUMN_LOCAL], ':');
	uint32_t uid = 0;
	return colon && g_ascii_strtoull(colon + 1, NULL, 16) == port &&
	       (kind == PORT_UDP ||
		g_ascii_strtoull(columns[COLUMN_STATE], NULL, 16) == TCP_LISTEN) &&
	       number_parse_u32(columns[COLUMN_UID], 0, UINT32_MAX, &uid) && uid != user;
}

/* Whether some socket that is not `user`'s holds the port, on any address. False where the kernel
 * does not say. */
static bool port_is_foreign(port_kind kind, uint16_t port, uid_t user)
{
	/* An IPv6 socket can send and listen by IPv4 too. */
	static const char *const paths[][2] = {
		[PORT_UDP] = { "/proc/net/udp", "/proc/net/udp6" },
		[PORT_TCP_LISTENER] = { "/proc/net/tcp", "/proc/net/tcp6" },
	};
	bool foreign = false;
	for (size_t i = 0; !foreign && i < G_N_ELEMENTS(paths[kind]); i++) {
		FILE *table = fopen(paths[kind][i], "re");
		if (!table)
			continue;
		char row[512];
		while (!foreign && fgets(row, sizeof(row), table))
			foreign = row_is_foreign(row, kind, port, user);
		(void)fclose(table);
	}
	return foreign;
}

#define REQUEST "GET"
/* More than a socket holds: the bound is for a sender that never stops. */
#define LAST_READS 1024

struct p4_rendezvous {
	uv_loop_t *loop;
	struct in_addr own_host, first_node;
	uid_t user;
	uint16_t udp_port, tcp_port;
	loop_watch *datagrams;
	int backlog;        /* the TCP socket while the announcement is awaited, or -1 */
	listener *listener; /* the same socket, once it has come */
	int32_t announced;
	GQueue callers; /* the oldest first */
};

typedef struct {
	p4_rendezvous *server;
	loop_watch *watch;
	size_t received;
} caller;

static void drop_caller(caller *self)
{
	g_queue_remove(&self->server->callers, self);
	loop_watch_free(self->watch);
	g_free(self);
}

static void read_request(void *context)
{
	caller *self = context;
	int socket = loop_watch_fd(self->watch);
	char piece[sizeof(REQUEST)];
	ssize_t got = recv(socket, piece, sizeof(REQUEST) - self->received, 0);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (got > 0 && !memcmp(piece, &REQUEST[self->received], (size_t)got)) {
		self->received += (size_t)got;
		if (self->received < sizeof(REQUEST))
			return;
		/* A new socket has room for this, so it fails only if the caller has gone. */
		const int32_t *port = &self->server->announced;
		(void)send(socket, port, sizeof(*port), MSG_NOSIGNAL);
	}
	drop_caller(self);
}

static void on_accepted(void *context, int socket)
{
	p4_rendezvous *self = context;
	caller *newest = NEW(caller, .server = self);
	newest->watch = loop_watch_new(self->loop, socket, UV_READABLE, read_request, newest);
	g_queue_push_tail(&self->callers, newest);
	read_request(newest);
	if (self->callers.length > P4_MAX_CALLERS)
		drop_caller(g_queue_peek_head(&self->callers));
}

/* A sender that has bound no address, as ch_p4 has not, is given 127.0.0.1 on any node of this
 * host. It may have closed its socket by now, but the listener that it names must stay open. */
static bool is_credible(const p4_rendezvous *self, const struct sockaddr_in *sender, uint16_t port)
{
	in_addr_t address = sender->sin_addr.s_addr;
	/* This host's kernel knows nothing of the owners of another's ports. */
	if (address != self->own_host.s_addr &&
	    ntohl(address) >> IN_CLASSA_NSHIFT != IN_LOOPBACKNET)
		return address == self->first_node.s_addr;
	return (address == self->first_node.s_addr || address == htonl(INADDR_LOOPBACK)) &&
	       !port_is_foreign(PORT_UDP, ntohs(sender->sin_port), self->user) &&
	       !port_is_foreign(PORT_TCP_LISTENER, port, self->user);
}

/* Returns whether there may be more to read. */
static bool read_datagram(p4_rendezvous *self)
{
	int32_t port = 0;
	struct sockaddr_in sender = { 0 };
	ssize_t size = recvfrom(loop_watch_fd(self->datagrams), &port, sizeof(port), MSG_TRUNC,
				(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });
	if (size != sizeof(port) || port < 1 || port > UINT16_MAX ||
	    !is_credible(self, &sender, (uint16_t)port))
		return size >= 0;
	self->announced = port;
	/* The socket stays open, so that no other step is given a port that this one knows. */
	loop_watch_set(self->datagrams, 0);
	self->listener = listener_new(self->loop, file_steal(&self->backlog), on_accepted, self);
	return false;
}

static void on_datagram(void *context)
{
	read_datagram(context);
}

void p4_rendezvous_expect_no_more(p4_rendezvous *self)
{
	/* The task's exit can be reported before its datagram is read. */
	for (int reads = 0; self->backlog >= 0 && reads < LAST_READS && read_datagram(self);)
		reads++;
	loop_watch_set(self->datagrams, 0);
	file_close(&self->backlog);
}

static int open_port(struct in_addr host, int type, uint16_t *port, GError **error)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = host };
	socklen_t size = sizeof(address);
	auto_close int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0)) {
		fail_errno(error, "cannot open a port for ch_p4");
		return -1;
	}
	*port = ntohs(address.sin_port);
	return file_steal(&fd);
}

p4_rendezvous *p4_rendezvous_open(uv_loop_t *loop, const char *own_host, const char *first_node,
				  uid_t user, GError **error)
{
	struct in_addr host;
	if (inet_pton(AF_INET, own_host, &host) != 1)
		return fail_null(error, ERROR_INVALID,
				 "ch_p4 knows only IPv4, and the nodes reach srun at %s", own_host);
	g_autoptr(p4_rendezvous) self = g_new0(p4_rendezvous, 1);
	self->loop = loop;
	self->user = user;
	self->own_host = host;
	if (inet_pton(AF_INET, first_node, &self->first_node) != 1)
		self->first_node.s_addr = htonl(INADDR_LOOPBACK);
	self->backlog = open_port(host, SOCK_STREAM, &self->tcp_port, error);
	int udp = self->backlog < 0 ? -1 : open_port(host, SOCK_DGRAM, &self->udp_port, error);
	if (udp < 0)
		return NULL;
	self->datagrams = loop_watch_new(loop, udp, UV_READABLE, on_datagram, self);
	return g_steal_pointer(&self);
}

void p4_rendezvous_free(p4_rendezvous *self)
{
	if (!self)
		return;
	while (!g_queue_is_empty(&self->callers))
		drop_caller(g_queue_peek_head(&self->callers));
	listener_free(self->listener);
	file_close(&self->backlog);
	loop_watch_free(self->datagrams);
	g_free(self);
}

uint16_t p4_rendezvous_udp_port(const p4_rendezvous *self)
{
	return self->udp_port;
}

uint16_t p4_rendezvous_tcp_port(const p4_rendezvous *self)
{
	return self->tcp_port;
}
