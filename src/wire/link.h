/* Messages over a connected stream socket, on a libuv loop. The process must ignore SIGPIPE. */
#pragma once

#include <uv.h>

#include "wire/message.h"

typedef struct wire_link wire_link;

typedef struct {
	/* The message is freed when this returns. It may close the link. */
	void (*received)(void *context, Message *message);
	/* The peer closed the link or sent nonsense. The owner still calls link_close. */
	void (*broken)(void *context, const GError *why);
	/* Optional: a backlog of sent messages has gone out. */
	void (*drained)(void *context);
} link_handlers;

/* Takes over `socket`. Handlers are called from the loop only, never from these functions. */
wire_link *link_open(uv_loop_t *loop, int socket, const link_handlers *handlers, void *context);
/* Gives the link a new owner, from the next message on. */
void link_hand_over(wire_link *link, const link_handlers *handlers, void *context);
/* No handler is called after this. What was sent still goes out, while the loop runs. */
void link_close(wire_link *link);
/* The same, but what has not gone out yet is dropped. */
void link_abort(wire_link *link);

/* These never block. A failure shows later, as `broken`. A NULL link takes nothing. */
void link_send(wire_link *link, const Message *message);
void link_send_frame(wire_link *link, GBytes *frame);

/* The bytes that were sent and have not gone out. */
size_t link_backlog(const wire_link *link);
