/* Direct modex between nodes, as a state machine with no I/O.
 *
 * A request goes from neighbour to neighbour in the step tree, and each remembers who asked until
 * it has passed the reply back. A node sends `finished` to its parent before it exits, so a request
 * for a node that has finished is refused at once, also one that crossed that message on the
 * link. */
#pragma once

#include "mpi/effects.h"

typedef struct modex_relay modex_relay;

/* This node's PMIx server. */
typedef struct {
	/* False if there is none, and none will come. */
	bool (*ask)(void *context, const ModexRequest *request);
	void (*answer)(void *context, const ModexReply *reply);
	void *context;
} modex_server;

/* `step` and `out` outlive the relay. */
modex_relay *modex_new(const wireup_step *step, const effects *out, modex_server server);
void modex_free(modex_relay *self);

/* `from` is this node for what its own server asks. */
void modex_request(modex_relay *self, uint32_t from, const ModexRequest *request);
void modex_reply(modex_relay *self, const ModexReply *reply);
/* Refuses what waits for `node`, now and later: a child in the tree, or this node's own server. */
void modex_give_up(modex_relay *self, uint32_t node);

/* Ignores messages that are not its own. */
void modex_receive(modex_relay *self, uint32_t from, const PeerMessage *message);
