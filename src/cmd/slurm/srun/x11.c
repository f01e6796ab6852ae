/* srun's end of --x11: finding the user's X server, and admitting the nodes' connections to it. */
#include "cmd/slurm/srun/x11.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "node/launch/xauthority.h"

/* The X server that $DISPLAY names, and the user's key to it. */

struct display {
	struct sockaddr_storage address;
	socklen_t address_size;
	const uint8_t *cookie; /* NULL if the user has none, which a server may allow */
};

#define FIRST_PORT 6000
#define CONNECT_WAIT_S 10

typedef struct addrinfo address_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(address_list, freeaddrinfo)

static int open_connection(const display *server, int flags)
{
	int family = server->address.ss_family;
	auto_close int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ CONNECT_WAIT_S },
		   sizeof(struct timeval));
	if (family != AF_UNIX)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (connect(fd, (const struct sockaddr *)&server->address, server->address_size) < 0 &&
	    !(flags & SOCK_NONBLOCK && errno == EINPROGRESS))
		return -1;
	return file_steal(&fd);
}

static bool try_address(display *self, const void *address, size_t size)
{
	memcpy(&self->address, address, size);
	self->address_size = (socklen_t)size;
	auto_close int probe = open_connection(self, 0);
	return probe >= 0;
}

/* The abstract name first, as X clients do. */
static bool find_local(display *self, uint32_t number)
{
	for (int start = 1; start >= 0; start--) {
		struct sockaddr_un name = { .sun_family = AF_UNIX };
		int length = g_snprintf(name.sun_path + start, sizeof(name.sun_path) - 1,
					"/tmp/.X11-unix/X%u", number);
		if (try_address(self, &name,
				offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length))
			return true;
	}
	return false;
}

static bool find_remote(display *self, const char *host, uint32_t number)
{
	g_autofree char *port = g_strdup_printf("%u", FIRST_PORT + number);
	g_autoptr(address_list) found = NULL;
	if (getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found)) {
		errno = EHOSTUNREACH;
		return false;
	}
	for (const address_list *each = found; each; each = each->ai_next) {
		if (try_address(self, each->ai_addr, each->ai_addrlen))
			return true;
	}
	return false;
}

/* A display on the loopback address, as ssh makes, is filed under the host's name. */
static xauthority_display filed_as(const display *self, uint32_t number)
{
	const struct in_addr *v4 = &((const struct sockaddr_in *)&self->address)->sin_addr;
	const struct in6_addr *v6 = &((const struct sockaddr_in6 *)&self->address)->sin6_addr;
	if (self->address.ss_family == AF_INET && v4->s_addr != htonl(INADDR_LOOPBACK))
		return (xauthority_display){ XAUTHORITY_IPV4, v4, sizeof(*v4), number };
	if (self->address.ss_family == AF_INET6 && !IN6_IS_ADDR_LOOPBACK(v6))
		return (xauthority_display){ XAUTHORITY_IPV6, v6, sizeof(*v6), number };
	const char *host = g_get_host_name();
	return (xauthority_display){ XAUTHORITY_LOCAL, host, strlen(host), number };
}

static const uint8_t *find_cookie(const display *self, uint32_t number, arena *pool)
{
	const char *chosen = getenv("XAUTHORITY");
	g_autofree char *usual = g_build_filename(g_get_home_dir(), ".Xauthority", NULL);
	g_autoptr(GString) file = file_read(chosen && *chosen ? chosen : usual, 16 * MIB, NULL);
	xauthority_display wanted = filed_as(self, number);
	const uint8_t *cookie = file ? xauthority_find(file, &wanted) : NULL;
	return cookie ? arena_adopt(pool, g_memdup2(cookie, XAUTHORITY_COOKIE_BYTES)) : NULL;
}

/* "[PROTOCOL/][HOST]:NUMBER[.SCREEN]". Returns the host, which is empty for a local socket. */
static char *parse_name(const char *name, uint32_t *number)
{
	const char *slash = strrchr(name, '/');
	const char *host = slash ? slash + 1 : name;
	const char *colon = strrchr(host, ':');
	const char *rest = colon ? colon + 1 : "";
	uint64_t digits = 0;
	if (!colon || !number_scan(&rest, UINT16_MAX - FIRST_PORT, &digits) ||
	    (*rest && *rest != '.'))
		return NULL;
	*number = (uint32_t)digits;
	if (g_str_has_prefix(name, "unix/") || g_str_has_prefix(host, "unix:"))
		return g_strdup("");
	size_t bracket = *host == '[' && colon[-1] == ']';
	return g_strndup(host + bracket, (size_t)(colon - host) - 2 * bracket);
}

/* Fails unless a server accepts connections there. It may block on a name look-up. */
static display *display_find(const char *name, arena *pool, GError **error)
{
	uint32_t number = 0;
	g_autofree char *host = parse_name(name, &number);
	if (!host)
		return fail_null(error, ERROR_INVALID,
				 "DISPLAY=%s is not of the form [HOST]:NUMBER", name);
	display *self = arena_array(pool, display, 1);
	if (*host ? !find_remote(self, host, number) : !find_local(self, number))
		return fail_errno_null(error, "cannot reach the display %s", name);
	self->cookie = find_cookie(self, number, pool);
	return self;
}

/* Checking each connection's cookie, and joining it to that server. */

/* How an X client begins, if it has a cookie. Numbers are in the byte order that it names. */
typedef struct {
	uint8_t byte_order, unused; /* 'B' or 'l' */
	uint8_t version[4];
	uint8_t scheme_size[2], key_size[2], padding[2];
	char scheme[20];
	uint8_t key[XAUTHORITY_COOKIE_BYTES];
} greeting;

#define GREETING_HEAD_BYTES offsetof(greeting, scheme)

typedef struct {
	const display *server;
	branches *const *tree;
	uint8_t cookie[XAUTHORITY_COOKIE_BYTES];
} forwarding;

const display *x11_find_display(arena *pool)
{
	const char *name = getenv("DISPLAY");
	g_autoptr(GError) error = NULL;
	const display *server = name && *name ? display_find(name, pool, &error) : NULL;
	if (server)
		return server;
	report_error("%s", error ? error->message
				 : "No DISPLAY variable set, cannot setup x11 forwarding.");
	report_hint("log in with 'ssh -X', or leave out --x11%s",
		    getenv("SRUN_X11") ? " and unset SRUN_X11" : "");
	return NULL;
}

static size_t number_in(const greeting *hello, const uint8_t bytes[2])
{
	bool big = hello->byte_order == 'B';
	return (size_t)bytes[!big] << 8 | bytes[big];
}

/* As a server would refuse, so that the client shows the reason. */
static int refuse_client(const greeting *hello, GByteArray *bytes, const char *reason)
{
	size_t length = strlen(reason);
	size_t words = (length + 3) / 4;
	uint8_t head[8] = { 0, (uint8_t)length };
	memcpy(head + 2, hello->version, sizeof(hello->version));
	head[hello->byte_order == 'B' ? 7 : 6] = (uint8_t)words;
	g_byte_array_set_size(bytes, 0);
	g_byte_array_append(bytes, head, sizeof(head));
	g_byte_array_append(bytes, (const uint8_t *)reason, (guint)length);
	g_byte_array_append(bytes, (const uint8_t[3]){ 0 }, (guint)(words * 4 - length));
	return TUNNEL_REFUSED;
}

/* In a time that does not tell how much of it was right. */
static bool has_step_cookie(const forwarding *self, const greeting *hello)
{
	unsigned difference = 0;
	for (size_t i = 0; i < sizeof(self->cookie); i++)
		difference |= hello->key[i] ^ self->cookie[i];
	return !difference && !memcmp(hello->scheme, XAUTHORITY_SCHEME, strlen(XAUTHORITY_SCHEME));
}

static void swap_cookie(GByteArray *bytes, const uint8_t *real)
{
	greeting *hello = (greeting *)bytes->data;
	if (real) {
		memcpy(hello->key, real, sizeof(hello->key));
		return;
	}
	memset(hello->scheme_size, 0, sizeof(hello->scheme_size));
	memset(hello->key_size, 0, sizeof(hello->key_size));
	g_byte_array_remove_range(bytes, GREETING_HEAD_BYTES,
				  sizeof(greeting) - GREETING_HEAD_BYTES);
}

static int admit(void *context, GByteArray *bytes)
{
	const forwarding *self = context;
	if (bytes->len < GREETING_HEAD_BYTES)
		return TUNNEL_UNDECIDED;
	greeting hello = { 0 };
	memcpy(&hello, bytes->data, MIN(bytes->len, sizeof(hello)));
	bool brings_cookie = number_in(&hello, hello.scheme_size) == strlen(XAUTHORITY_SCHEME) &&
			     number_in(&hello, hello.key_size) == sizeof(hello.key);
	if (brings_cookie && bytes->len < sizeof(hello))
		return TUNNEL_UNDECIDED;
	if (!brings_cookie || !has_step_cookie(self, &hello))
		return refuse_client(&hello, bytes, "srun: this is not the step's X11 cookie\n");
	/* A socket whose connection may still be under way, or -1. */
	int socket = open_connection(self->server, SOCK_NONBLOCK);
	if (socket < 0)
		return refuse_client(&hello, bytes, "srun: the display does not answer\n");
	swap_cookie(bytes, self->server->cookie);
	return socket;
}

static void send_to_node(void *context, uint32_t node, const Message *message)
{
	const forwarding *self = context;
	branches_route(*self->tree, node, message);
}

tunnels *x11_forward(Launch *launch, branches *const *tree, arena *pool)
{
	static const tunnel_handlers handlers = { send_to_node, admit };
	forwarding *self = arena_array(pool, forwarding, 1);
	*self = (forwarding){ x11_find_display(pool), tree };
	if (!self->server)
		return NULL;
	if (getrandom(self->cookie, sizeof(self->cookie), 0) != sizeof(self->cookie)) {
		report_error("the kernel gave no random bytes for an X11 cookie");
		return NULL;
	}
	launch->has_x11_cookie = true;
	launch->x11_cookie = (ProtobufCBinaryData){ sizeof(self->cookie), self->cookie };
	return tunnels_new(uv_default_loop(), &handlers, self);
}
