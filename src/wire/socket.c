#include "wire/socket.h"

#include <poll.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"

#define UNIX_SCHEME "unix:"
#define BACKLOG 65535 /* the kernel lowers it to net.core.somaxconn */

typedef union {
	struct cmsghdr align;
	char bytes[CMSG_SPACE(SOCKET_MAX_FDS * sizeof(int))];
} fd_space;

char *socket_address_of_path(const char *path)
{
	return g_strconcat(UNIX_SCHEME, path, NULL);
}

static bool resolve(const char *address, const char *suffix, struct sockaddr_un *name,
		    GError **error)
{
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	errno = EINVAL;
	if (!g_str_has_prefix(address, UNIX_SCHEME))
		return fail(error, ERROR_INVALID, "unknown kind of address: %s", address);
	size_t length = (size_t)g_snprintf(name->sun_path, sizeof(name->sun_path), "%s%s",
					   address + strlen(UNIX_SCHEME), suffix);
	return length < sizeof(name->sun_path) ||
	       fail(error, ERROR_INVALID, "too long for a socket: %s", address);
}

int socket_listen(const char *address, int type, GError **error)
{
	struct sockaddr_un name;
	struct sockaddr_un draft;
	if (!resolve(address, "", &name, error) || !resolve(address, "~", &draft, error))
		return -1;
	unlink(draft.sun_path);
	auto_close int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&draft, sizeof(draft)) < 0 ||
	    listen(fd, BACKLOG) < 0 || rename(draft.sun_path, name.sun_path) < 0) {
		fail_errno(error, "cannot listen on %s", name.sun_path);
		return -1;
	}
	return file_steal(&fd);
}

int socket_connect(const char *address, int type, GError **error)
{
	struct sockaddr_un name;
	if (!resolve(address, "", &name, error))
		return -1;
	auto_close int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&name, sizeof(name))) == 0)
		return file_steal(&fd);
	int cause = errno;
	fail(error, ERROR_UNREACHABLE, "cannot connect to %s: %s", name.sun_path,
	     g_strerror(cause));
	errno = cause;
	return -1;
}

bool socket_peer(int socket, struct ucred *peer, GError **error)
{
	socklen_t size = sizeof(*peer);
	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 ||
	       fail_errno(error, "cannot tell who has connected");
}

bool socket_is_hung_up(int socket)
{
	struct pollfd state = { socket };
	return poll(&state, 1, 0) > 0 && state.revents & POLLHUP;
}

ssize_t socket_send_fds(int socket, const void *data, size_t size, const int *fds, size_t count)
{
	g_assert(count <= SOCKET_MAX_FDS);
	fd_space space = { .bytes = { 0 } };
	struct iovec part = { (void *)data, size };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	if (count) {
		packet.msg_control = &space;
		packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
		space.align.cmsg_level = SOL_SOCKET;
		space.align.cmsg_type = SCM_RIGHTS;
		space.align.cmsg_len = CMSG_LEN(count * sizeof(int));
		memcpy(space.bytes + CMSG_LEN(0), fds, count * sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL));
}

ssize_t socket_receive_fds(int socket, void *data, size_t size, int fds[SOCKET_MAX_FDS],
			   size_t *count)
{
	fd_space space = { .bytes = { 0 } };
	struct iovec part = { data, size };
	struct msghdr packet = { .msg_iov = &part,
				 .msg_iovlen = 1,
				 .msg_control = &space,
				 .msg_controllen = sizeof(space) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC));
	*count = 0;
	if (got >= 0 && packet.msg_controllen && space.align.cmsg_type == SCM_RIGHTS) {
		*count = (space.align.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds, space.bytes + CMSG_LEN(0), *count * sizeof(int));
	}
	return got;
}
