/* Messages over a connected stream socket, on a libuv loop. The process must ignore SIGPIPE. */
#pragma once

#include <uv.h>

#include "wire/message.h"
#include "wire/tls.h"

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
/* The same over TCP, on a socket that may still be connecting. Takes over `session` too. Messages
 * may be sent at once, and wait for the handshake; one that is received proves that the peer has
 * the key. `preamble`, or NULL, goes first and in the clear. The link breaks if the handshake takes
 * `handshake_s`, or the peer's host is silent for `silence_s`. */
typedef struct {
	tls_session *session;
	GBytes *preamble;
	uint32_t handshake_s, silence_s;
} link_security;
wire_link *link_open_secure(uv_loop_t *loop, int socket, const link_security *security,
			    const link_handlers *handlers, void *context);
/* Gives the link a new owner, from the next message on. */
void link_hand_over(wire_link *link, const link_handlers *handlers, void *context);
/* No handler is called after this. What was sent still goes out, while the loop runs. */
void link_close(wire_link *link);
/* The same, but what has not gone out yet is dropped. */
void link_abort(wire_link *link);

/* Runs the loop until the closed links have delivered what they held. For a process that is about
 * to exit: TCP drops what is unsent if a message arrives after that. */
void link_finish_closing(uv_loop_t *loop);
/* While it is paused nothing is read, though messages that have been read still arrive. */
void link_pause(wire_link *link, bool paused);
int link_socket(const wire_link *link);

/* These never block. A failure shows later, as `broken`. A NULL link takes nothing. */
void link_send(wire_link *link, const Message *message);
/* What is sent between these two leaves in one write. The link must not be closed meanwhile. Both
 * are harmless to repeat. */
void link_cork(wire_link *link);
void link_uncork(wire_link *link);
void link_send_frame(wire_link *link, GBytes *frame);

/* The bytes that were sent and have not gone out. */
size_t link_backlog(const wire_link *link);

/* From now on, the memory that the link holds counts in *bytes, which is a user's and outlasts the
 * link; NULL ends that. A frame for which the user has no room breaks the link, with ERROR_FULL. */
void link_charge(wire_link *link, size_t *bytes);
/* Whether it has a backlog, or part of a frame. */
bool link_in_flight(const wire_link *link);
