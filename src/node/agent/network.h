/* The agent's side of a cluster of several hosts. */
#pragma once

#include "node/agent/internal.h"
#include "wire/listener.h"
#include "wire/reach.h"

struct network {
	arena *pool;
	Invitation *invitation; /* NULL on the controller's host */
	char *instance;
	char *last_logged_failure; /* what the log has said of the controller's absence */
	listener *relay;           /* for commands */

	listener *tls_listener; /* for dials over TLS */
	char *tls_host;
	NodeLocation location;
};

bool network_prepare(agent *self, GError **error);
/* Takes dials over TLS at `host` from now on. */
bool network_listen(agent *self, const char *host, GError **error);
/* Whether the folder is that of a login node, whose agent only relays commands. */
bool network_is_login(const char *dir);
bool network_run_login(agent *self, const char *name, GError **error);
/* Keeps the controller's config, and goes by it from now on. */
void network_take_welcome(agent *self, const Welcome *welcome);

/* On a joined host, the socket at which commands expect the controller. */
bool relay_start(agent *self, GError **error);
