/* Unix sockets that all of a host's users may call. */
#pragma once

#include <stdint.h>

#include "wire/message.h"

/* As socket_listen, for a stream. The folders above it still decide who reaches it. */
int users_listen(const char *address, GError **error);
/* The supplementary groups of the other end, as uint32_t, by the kernel's word. */
GArray *users_peer_groups(int socket);

/* Counts a connection against its user, so that none can use up a daemon's descriptors. Root and
 * the daemon's own user have no limit. Over it, this tells the caller so and closes `socket`. */
bool users_take_place(uint32_t uid, int socket);
void users_leave_place(uint32_t uid);

/* Whether `request` changes something, and the command that sent it on `socket` has given up before
 * it was read. That command has reported a failure, so the request must not be carried out. */
bool users_have_given_up(int socket, const Message *request);
