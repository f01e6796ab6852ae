/* Unix sockets, by an address of the form "unix:PATH". */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

#define SOCKET_MAX_FDS 8

char *socket_address_of_path(const char *path);

/* These return a blocking descriptor, or -1 with errno set. `type` is SOCK_STREAM or
 * SOCK_SEQPACKET. A new listener replaces an old one in one step, so its address never vanishes. */
int socket_listen(const char *address, int type, GError **error);
/* Fails with ERROR_UNREACHABLE. Where the listener's backlog is full it waits, unless `type` has
 * SOCK_NONBLOCK, which the result then has too. */
int socket_connect(const char *address, int type, GError **error);

/* Who is at the other end, by the kernel's word. */
bool socket_peer(int socket, struct ucred *peer, GError **error);

/* Whether the other end of a Unix socket has been closed, whatever is still to be read. */
bool socket_is_hung_up(int socket);

/* One packet with descriptors. They return what sendmsg and recvmsg do. */
ssize_t socket_send_fds(int socket, const void *data, size_t size, const int *fds, size_t count);
ssize_t socket_receive_fds(int socket, void *data, size_t size, int fds[SOCKET_MAX_FDS],
			   size_t *count);
