/* Unix sockets that all of a host's users may call. */
#pragma once

#include "base/error.h"

/* As socket_listen, for a stream. The folders above it still decide who reaches it. */
int users_listen(const char *address, GError **error);
/* The supplementary groups of the other end, as uint32_t, by the kernel's word. */
GArray *users_peer_groups(int socket);
