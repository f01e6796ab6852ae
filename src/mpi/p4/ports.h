/* Whose socket holds a port of this host, by the kernel's tables in /proc/net. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef enum {
	PORT_UDP,
	PORT_TCP_LISTENER,
} port_kind;

/* Whether some socket that is not `user`'s holds the port, on any address. False where the kernel
 * does not say. */
bool port_is_foreign(port_kind kind, uint16_t port, uid_t user);
