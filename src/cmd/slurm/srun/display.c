#include "cmd/slurm/srun/display.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/number.h"
#include "node/launch/xauthority.h"

#define FIRST_PORT 6000
#define CONNECT_WAIT_S 10

typedef struct addrinfo address_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(address_list, freeaddrinfo)

static int open_connection(const display *server, int flags)
{
	int spawn_tree = server->address.ss_family;
	auto_close int fd = socket(spawn_tree, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ CONNECT_WAIT_S },
		   sizeof(struct timeval));
	if (spawn_tree != AF_UNIX)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	if (connect(fd, (const struct sockaddr *)&server->address, server->address_size) < 0 &&
	    !(flags & SOCK_NONBLOCK && errno == EINPROGRESS))
		return -1;
	return file_steal(&fd);
}

int display_connect(const display *server)
{
	return open_connection(server, SOCK_NONBLOCK);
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

display *display_find(const char *name, arena *pool, GError **error)
{
	uint32_t number = 0;
	g_autofree char *host = parse_name(name, &number);
	if (!host) {
		fail(error, ERROR_INVALID, "DISPLAY=%s is not of the form [HOST]:NUMBER", name);
		return NULL;
	}
	display *self = arena_array(pool, display, 1);
	if (*host ? !find_remote(self, host, number) : !find_local(self, number)) {
		fail_errno(error, "cannot reach the display %s", name);
		return NULL;
	}
	self->cookie = find_cookie(self, number, pool);
	return self;
}
