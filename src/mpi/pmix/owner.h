/* SO_PEERCRED for TCP on loopback: whose socket is at the other end, by the kernel's word. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define OWNER_NOBODY ((uid_t)-1)

/* For an IPv4 connection. *uid is OWNER_NOBODY if the peer has closed it, or is not on this host.
 * Fails only if the kernel cannot be asked. */
bool owner_of_peer(int connection, uid_t *uid, GError **error);

/* The slower way, which owner_of_peer takes where netlink does not answer. */
bool owner_ask_proc(int connection, uid_t *uid, GError **error);
