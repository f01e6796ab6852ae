/* The controller's side of a cluster of several hosts.
 *
 * A peer's uid and gid are the word of a kernel: this host's, or that of a joined host, whose agent
 * vouches for them. Its role follows from those alone, wherever it is. */
#pragma once

#include "config/keyring.h"
#include "controller/peer.h"
#include "wire/listener.h"

/* The far end of a peer that is on a joined host. */
struct far_end {
	char *name; /* whose key it has shown */
	uint8_t key[KEYRING_KEY_BYTES];
	char *host, *own_host; /* the two addresses of the connection */
	char *instance;        /* of an agent */
	bool relayed;          /* a command, rather than the host's agent */
	bool departed;         /* that command has gone, and not only the link to it */
};

/* Where a node was when its agent last registered. */
typedef struct {
	char *machine;
	char *host, *own_host; /* as in its far_end; NULL on the controller's host */
	uint16_t port;         /* 0 if it takes no dials over TLS */
	unsigned unanswered;   /* heartbeats */
} node_location;

struct network {
	GHashTable *places; /* from a node's name to its location */
	loop_timer *heartbeat_timer;
	struct restarts *restarts;

	/* While it listens. */
	listener *tls_listener;
	char *host;
	uint16_t port;
	char *welcome;      /* the config that joined hosts get; NULL until one needs it */
	GQueue handshakes;  /* connections that have not said what they are, the oldest first */
	GHashTable *agents; /* from a joined host's name to the peer that said Hello */
	int64_t refusals_since_us;
	unsigned refusals;
};

/* network.c */
bool network_start(controller *self, GError **error);
void network_follow_config(controller *self, const config *former);
/* Checks that this link may speak for the node, and notes where that is. */
bool network_admit_agent(peer *from, const Register *said, GError **error);
/* Whether the nodes that run on the peer's own host have registered. */
bool network_nodes_are_up(const peer *who);
request_handler network_heartbeat;

/* Has each agent look whether it still has its sockets. */
void network_beat_now(const controller *self);

/* restart_agents.c: RestartAgents */
/* An agent may be missing. */
void restart_review(controller *self);
void restart_agent_came(controller *self);
/* Kills it, if it is this controller's to start again. */
bool restart_hung_agent(const controller *self, const node *target);

/* tls_listener.c: the listener for joined hosts. */
bool tls_listener_open(controller *self, GError **error);
/* The frame that gives joined hosts the config; NULL if there can be none. */
GBytes *tls_listener_welcome(const controller *self);
void tls_listener_drop_revoked(controller *self);
request_handler tls_listener_departed;
/* True if only the link to a relayed command is lost. Its job then waits for it to come back. */
bool tls_listener_awaits_return(peer *who);
void tls_listener_peer_closed(peer *who);

/* routes.c: how the nodes of a step are reached. */
/* NULL unless steps may use TLS. */
StepAccess *routes_access(const controller *self, work_key key, arena *pool);
Spread *routes_spread(const controller *self, JobRecord *const *jobs, size_t count, arena *pool);
/* Fills in the addresses and keys by which `caller`, and then each shepherd, dials. */
void routes_describe(const peer *caller, StepGranted *granted, arena *pool);
