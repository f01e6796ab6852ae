#include "mpi/pmix/channel.h"

#include "wire/frame.h"

GBytes *channel_encode(const HelperMessage *message)
{
	g_autoptr(GBytes) packed = message_pack(message);
	Routed envelope = { MESSAGE_OF(routed), .payload = message_bytes(packed) };
	return frame_encode(MESSAGE(ROUTED, routed, &envelope));
}

void channel_send(wire_link *link, const HelperMessage *message)
{
	g_autoptr(GBytes) frame = channel_encode(message);
	link_send_frame(link, frame);
}

const HelperMessage *channel_decode(arena *pool, const Message *envelope)
{
	if (envelope->body_case != MESSAGE__BODY_ROUTED)
		return NULL;
	ProtobufCBinaryData payload = envelope->routed->payload;
	return message_unpack(pool, &helper_message__descriptor, payload.data, payload.len);
}

ModexReply channel_reply(uint32_t request_id, bool found, const void *data, size_t size)
{
	return (ModexReply){ MESSAGE_OF(modex_reply), .request_id = request_id, .has_data = found,
			     .data = (ProtobufCBinaryData){ size, (uint8_t *)data } };
}
