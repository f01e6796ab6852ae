#include "wire/users.h"

#include <errno.h>
#include <sys/stat.h>

#include "wire/socket.h"

G_STATIC_ASSERT(sizeof(gid_t) == sizeof(uint32_t));

/* A chmod afterwards would turn away the callers who wait for a daemon to be back. */
int users_listen(const char *address, GError **error)
{
	mode_t before = umask(0);
	int socket = socket_listen(address, SOCK_STREAM, error);
	umask(before);
	return socket;
}

GArray *users_peer_groups(int socket)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
	socklen_t size = 0;
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return groups;
	g_array_set_size(groups, size / sizeof(gid_t));
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups->data, &size) < 0)
		g_array_set_size(groups, 0);
	return groups;
}
