/* Socket connections that are carried over the step tree, between a node and srun.
 *
 * Each has a window from end to end in each direction, so one that is stuck holds up nothing else,
 * and the nodes between keep no state. Every function but tunnels_new accepts NULL. */
#pragma once

#include <uv.h>

#include "wire/message.h"

/* At one end. srun needs a descriptor for each. */
#define TUNNELS_MAX 512

#define TUNNEL_UNDECIDED (-1)
#define TUNNEL_REFUSED (-2)

typedef struct tunnels tunnels;

typedef struct {
	/* Towards the other end, which for srun is at `node`. */
	void (*send)(void *context, uint32_t node, const Message *message);
	/* srun's: sees what a new connection has sent so far, and may rewrite it. Returns the
	 * socket to join it to, or TUNNEL_UNDECIDED to see more, or TUNNEL_REFUSED with `bytes`
	 * replaced by the answer. */
	int (*admit)(void *context, GByteArray *bytes);
} tunnel_handlers;

tunnels *tunnels_new(uv_loop_t *loop, const tunnel_handlers *handlers, void *context);
void tunnels_free(tunnels *self);

/* A node's: takes over `socket`. */
void tunnels_open(tunnels *self, uint32_t node, int socket);
void tunnels_receive(tunnels *self, const Tunnel *piece);

/* A node's clients are all gone: sends what they wrote last, and closes their connections. */
void tunnels_finish(tunnels *self);
/* The way to this node and those below it broke, and pieces may have been lost. */
void tunnels_drop(tunnels *self, uint32_t node, uint32_t tree_width);
