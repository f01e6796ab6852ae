/* The link between a shepherd and its PMIx server: HelperMessages, as the payload of Routed ones.
 */
#pragma once

#include "mpi/helper.pb-c.h"
#include "wire/link.h"

/* The descriptors that the server is started with. */
#define CHANNEL_FD 3
#define CHANNEL_LISTENER_FD 4 /* the loopback port that the tasks were told of */

/* The server's own namespace, which is part of the address that tasks are given. */
#define CHANNEL_SERVER_NSPACE "slipway-server"

/* A pointer to a HelperMessage that lives to the end of the block. */
#define HELPER_MESSAGE(KIND, field, value)                                                         \
	(&(HelperMessage){ PROTOBUF_C_MESSAGE_INIT(&helper_message__descriptor),                   \
			   .body_case = HELPER_MESSAGE__BODY_##KIND, .field = (value) })

/* A frame for link_send_frame. Any thread may call this. */
GBytes *channel_encode(const HelperMessage *message);
void channel_send(wire_link *link, const HelperMessage *message);
/* NULL if `envelope` holds no such message. */
const HelperMessage *channel_decode(arena *pool, const Message *envelope);

/* A reply that points into `data`. Without `found` it is a failure. */
ModexReply channel_reply(uint32_t request_id, bool found, const void *data, size_t size);
