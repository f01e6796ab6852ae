/* Unix sockets that all of a host's users may call. */
#pragma once

#include "wire/message.h"

/* As socket_listen, for a stream. The folders above it still decide who reaches it. */
int users_listen(const char *address, GError **error);
/* The supplementary groups of the other end, as uint32_t, by the kernel's word. */
GArray *users_peer_groups(int socket);

/* What one user has of this daemon, so that none can use up its descriptors or its memory. Whoever
 * holds memory for a user adds it to `bytes` meanwhile. */
typedef struct {
	uint32_t uid;
	unsigned connections;
	size_t bytes;
} user_use;

/* It lasts as long as the process. */
user_use *users_find(uint32_t uid);
/* Their connections, of those that they may have. Root and the daemon's own user have no limit. */
unsigned users_percent(const user_use *user);
/* Fails with ERROR_FULL while they have too many bytes in flight. */
bool users_check_bytes(const user_use *user, GError **error);

/* Counts a connection against its user. Over the limit, this tells the caller so and closes
 * `socket`.
 */
bool users_take_place(uint32_t uid, int socket);
/* The same, and also over the limit on bytes: for a daemon that serves all requests alike. */
bool users_admit_caller(uint32_t uid, int socket);
void users_leave_place(uint32_t uid);

/* Whether `request` changes something, and the command that sent it on `socket` has given up before
 * it was read. That command has reported a failure, so the request must not be carried out. */
bool users_have_given_up(int socket, const Message *request);
