#include "wire/tcp.h"

#include <ifaddrs.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/number.h"

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:%"
#define HOST_MAX_BYTES 255
#define BACKLOG 65535 /* the kernel lowers it to net.core.somaxconn */
#define KEEPALIVE_PROBES 3
#define KEEPALIVE_MAX_S 32767

typedef union {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_storage storage;
} socket_name;

static bool parse_numeric(const char *host, uint16_t port, socket_name *name)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;
	*name = (socket_name){ .storage = { 0 } };
	if (getaddrinfo(host, NULL, &hints, &found) != 0)
		return false;
	memcpy(name, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	*(name->any.sa_family == AF_INET ? &name->v4.sin_port : &name->v6.sin6_port) = htons(port);
	return true;
}

static socklen_t size_of(const struct sockaddr *name)
{
	return name->sa_family == AF_INET ? sizeof(struct sockaddr_in)
					  : sizeof(struct sockaddr_in6);
}

/* An IPv4 caller of an IPv6 listener is named as the IPv4 host that it is. */
static char *format_host(const struct sockaddr *name)
{
	static const char mapped[] = "::ffff:";
	char host[NI_MAXHOST];
	if ((name->sa_family != AF_INET && name->sa_family != AF_INET6) ||
	    getnameinfo(name, size_of(name), host, sizeof(host), NULL, 0, NI_NUMERICHOST) != 0)
		return g_strdup("");
	bool is_mapped = g_str_has_prefix(host, mapped) && strchr(host, '.');
	return g_strdup(host + (is_mapped ? strlen(mapped) : 0));
}

char *tcp_split(const char *endpoint, uint16_t *port, GError **error)
{
	const char *start = endpoint + (*endpoint == '[');
	bool is_bare_v6 = strchr(endpoint, ':') != strrchr(endpoint, ':');
	size_t length = strcspn(start, start != endpoint ? "]" : is_bare_v6 ? "" : ":");
	g_autofree char *host = g_strndup(start, length);
	bool closed = start == endpoint || start[length] == ']';
	const char *rest = start + length + (start != endpoint && closed);
	uint32_t number = 0;
	if (!closed || !length || length > HOST_MAX_BYTES ||
	    strspn(host, HOST_CHARACTERS) < length ||
	    (strchr(host, ':') && !tcp_is_numeric(host)) ||
	    (*rest && (*rest != ':' || !number_parse_u32(rest + 1, 0, UINT16_MAX, &number))))
		return fail_null(error, ERROR_INVALID,
				 "give an address or a name, with or without a port up to 65535: "
				 "10.0.0.1, head:7817 or [fd00::1]:7817");
	*port = (uint16_t)number;
	return g_steal_pointer(&host);
}

char *tcp_join(const char *host, uint16_t port)
{
	return strchr(host, ':') ? g_strdup_printf("[%s]:%u", host, port)
				 : g_strdup_printf("%s:%u", host, port);
}

bool tcp_is_numeric(const char *host)
{
	socket_name name;
	return parse_numeric(host, 0, &name);
}

bool tcp_is_wildcard(const char *host)
{
	socket_name name;
	return parse_numeric(host, 0, &name) &&
	       (name.any.sa_family == AF_INET ? name.v4.sin_addr.s_addr == htonl(INADDR_ANY)
					      : IN6_IS_ADDR_UNSPECIFIED(&name.v6.sin6_addr));
}

bool tcp_is_loopback(const char *host)
{
	return g_str_has_prefix(host, "127.") || !strcmp(host, "::1");
}

static int rank_of(const char *host)
{
	return tcp_is_loopback(host) * 2 + (strchr(host, ':') != NULL);
}

static int by_rank(const void *a, const void *b)
{
	return rank_of(*(char *const *)a) - rank_of(*(char *const *)b);
}

static GStrv in_order(GPtrArray *hosts)
{
	g_ptr_array_sort(hosts, by_rank);
	g_ptr_array_add(hosts, NULL);
	return (GStrv)g_ptr_array_free(hosts, FALSE);
}

GStrv tcp_resolve(const char *host, GError **error)
{
	struct addrinfo *found = NULL;
	int status =
		getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
	if (status != 0)
		return fail_null(error, ERROR_UNREACHABLE, "cannot look up '%s': %s", host,
				 gai_strerror(status));
	GPtrArray *hosts = g_ptr_array_new();
	for (const struct addrinfo *each = found; each; each = each->ai_next)
		g_ptr_array_add(hosts, format_host(each->ai_addr));
	freeaddrinfo(found);
	return in_order(hosts);
}

/* A link-local address means nothing to another host without the name of its own interface. */
static bool is_offered(const struct ifaddrs *entry, bool with_v6)
{
	const socket_name *name = (const socket_name *)(void *)entry->ifa_addr;
	if (!name || !(entry->ifa_flags & IFF_UP))
		return false;
	return name->any.sa_family == AF_INET || (with_v6 && name->any.sa_family == AF_INET6 &&
						  !IN6_IS_ADDR_LINKLOCAL(&name->v6.sin6_addr));
}

GStrv tcp_own_hosts(const char *wildcard)
{
	GPtrArray *hosts = g_ptr_array_new();
	struct ifaddrs *all = NULL;
	if (getifaddrs(&all) < 0)
		return in_order(hosts);
	for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
		if (is_offered(each, strchr(wildcard, ':')))
			g_ptr_array_add(hosts, format_host(each->ifa_addr));
	}
	freeifaddrs(all);
	return in_order(hosts);
}

char *tcp_machine(void)
{
	g_autoptr(GString) boot = file_read("/proc/sys/kernel/random/boot_id", KIB, NULL);
	g_autofree char *stack = g_file_read_link("/proc/self/ns/net", NULL);
	return g_strconcat(boot ? g_strchomp(boot->str) : g_get_host_name(), "/", stack, NULL);
}

static void set_option(int socket, int level, int name, int value)
{
	setsockopt(socket, level, name, &value, sizeof(value));
}

int tcp_listen(const char *host, uint16_t port, GError **error)
{
	socket_name name;
	errno = EINVAL;
	auto_close int fd = parse_numeric(host, port, &name)
				    ? socket(name.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0)
				    : -1;
	if (fd >= 0) {
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
		if (bind(fd, &name.any, size_of(&name.any)) == 0 && listen(fd, BACKLOG) == 0)
			return file_steal(&fd);
	}
	int cause = errno;
	g_autofree char *endpoint = port ? tcp_join(host, port) : g_strdup(host);
	fail(error, cause == EADDRINUSE ? ERROR_PORTS_BUSY : ERROR_SYSTEM,
	     "cannot listen on %s: %s", endpoint,
	     cause == EADDRNOTAVAIL ? "this host has no such address" : g_strerror(cause));
	return -1;
}

int tcp_connect(const char *endpoint, GError **error)
{
	uint16_t port = 0;
	g_autofree char *host = tcp_split(endpoint, &port, NULL);
	socket_name name;
	errno = EINVAL;
	auto_close int fd =
		host && parse_numeric(host, port, &name)
			? socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
			: -1;
	if (fd >= 0 && (connect(fd, &name.any, size_of(&name.any)) == 0 || errno == EINPROGRESS))
		return file_steal(&fd);
	fail(error, ERROR_UNREACHABLE, "%s", g_strerror(errno));
	return -1;
}

bool tcp_is_socket(int fd)
{
	int domain = AF_UNSPEC;
	getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){ sizeof(domain) });
	return domain == AF_INET || domain == AF_INET6;
}

char *tcp_local_host(int socket, uint16_t *port)
{
	socket_name name = { .storage = { 0 } };
	getsockname(socket, &name.any, &(socklen_t){ sizeof(name) });
	if (port)
		*port = ntohs(name.any.sa_family == AF_INET ? name.v4.sin_port : name.v6.sin6_port);
	return format_host(&name.any);
}

char *tcp_peer_host(int socket)
{
	socket_name name = { .storage = { 0 } };
	getpeername(socket, &name.any, &(socklen_t){ sizeof(name) });
	return format_host(&name.any);
}

void tcp_tune(int socket, uint32_t silence_s)
{
	int pause_s = (int)CLAMP(divide_up(silence_s, KEEPALIVE_PROBES + 1), 1, KEEPALIVE_MAX_S);
	set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, pause_s);
	set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, pause_s);
	set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

bool tcp_is_silent(int socket, uint32_t silence_s)
{
	struct tcp_info state = { 0 };
	getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){ sizeof(state) });
	return (state.tcpi_retransmits > 0 || state.tcpi_probes > 1) &&
	       MIN(state.tcpi_last_ack_recv, state.tcpi_last_data_recv) / 1000 >= silence_s;
}

bool tcp_is_delivered(int socket)
{
	int waiting = 0;
	return ioctl(socket, SIOCOUTQ, &waiting) < 0 || waiting == 0;
}
