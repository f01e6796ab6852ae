/* TCP over IPv4 and IPv6. An endpoint is text: "10.0.0.1:7817", "[fd00::1]:7817", "head:7817".
 * A host is the same without the port and the brackets. */
#pragma once

#include "base/error.h"

/* The host. The port may be left out, and is then 0. */
char *tcp_split(const char *endpoint, uint16_t *port, GError **error);
char *tcp_join(const char *host, uint16_t port);

bool tcp_is_numeric(const char *host);
bool tcp_is_wildcard(const char *host);
bool tcp_is_loopback(const char *host);
/* The numeric hosts of a name, IPv4 first and loopback last. It may wait for a name server. */
GStrv tcp_resolve(const char *host, GError **error);
/* The addresses at which a listener on `wildcard` can be reached, in the same order. */
GStrv tcp_own_hosts(const char *wildcard);

/* A word that is the same for processes that share a kernel and a network stack. */
char *tcp_machine(void);

/* These take numeric hosts, and return a descriptor or -1. "::" listens for IPv4 too. */
int tcp_listen(const char *host, uint16_t port, GError **error);
/* It does not wait: a failure to connect shows when the socket is used. */
int tcp_connect(const char *endpoint, GError **error);

bool tcp_is_socket(int fd);
/* "" where there is none. `port` may be NULL. */
char *tcp_local_host(int socket, uint16_t *port);
char *tcp_peer_host(int socket);

/* Sends small messages at once, and has the kernel probe a peer that is silent. */
void tcp_tune(int socket, uint32_t silence_s);
/* Whether the peer's kernel has owed an answer for that long. A process that only does not read,
 * such as a stopped srun, is not silent: TCP_USER_TIMEOUT would take it to be. */
bool tcp_is_silent(int socket, uint32_t silence_s);
/* Whether the peer's kernel has taken all that was written. */
bool tcp_is_delivered(int socket);
