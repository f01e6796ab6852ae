/* Where a state machine's effects go. The machines (fence.h, watchdog.h, names.h) do no I/O and
 * read no clock, so a test can run thousands of nodes in one process. */
#pragma once

#include "mpi/peer.pb-c.h"
#include "mpi/wireup.h"
#include "wire/message.h"

/* Neither function calls back into a machine before it returns. */
typedef struct {
	/* `node` may be the sender itself. */
	void (*send)(void *context, uint32_t node, const PeerMessage *message);
	void (*abort)(void *context, int exit_status, const char *why);
	void *context;
} effects;

/* A pointer to a PeerMessage that lives to the end of the block. */
#define PEER_MESSAGE(KIND, field, value)                                                           \
	(&(PeerMessage){ PROTOBUF_C_MESSAGE_INIT(&peer_message__descriptor),                       \
			 .body_case = PEER_MESSAGE__BODY_##KIND, .field = (value) })

static inline void effects_send(const effects *out, uint32_t node, const PeerMessage *message)
{
	out->send(out->context, node, message);
}

void effects_abort(const effects *out, int exit_status, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
