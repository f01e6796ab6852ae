#include "wire/frame.h"

#include <sys/socket.h>
#include <unistd.h>

#include "wire/schema.h"

typedef struct {
	char magic[2];
	uint16_t version;
	uint32_t length;
} frame_header;
G_STATIC_ASSERT(sizeof(frame_header) == FRAME_HEADER_BYTES);

static GBytes *encode(const Message *message)
{
	size_t length = message__get_packed_size(message);
	frame_header header = { { 'S', 'W' },
				GUINT16_TO_BE(WIRE_VERSION),
				GUINT32_TO_BE((uint32_t)MIN(length, UINT32_MAX)) };
	uint8_t *frame = g_malloc(sizeof(header) + length);
	memcpy(frame, &header, sizeof(header));
	message__pack(message, frame + sizeof(header));
	return g_bytes_new_take(frame, sizeof(header) + length);
}

GBytes *frame_encode(const Message *message)
{
	if (!schema_needs_strict(message))
		return encode(message);
	g_autoptr(GBytes) packed = message_pack(message);
	return encode(MESSAGE(STRICT, strict, message_bytes(packed)));
}

bool frame_measure(const uint8_t header[FRAME_HEADER_BYTES], size_t *size, GError **error)
{
	frame_header fields;
	memcpy(&fields, header, sizeof(fields));
	int version = GUINT16_FROM_BE(fields.version);
	size_t length = GUINT32_FROM_BE(fields.length);
	if (fields.magic[0] != 'S' || fields.magic[1] != 'W')
		return fail(error, ERROR_PROTOCOL, "the peer does not speak Slipway's protocol");
	if (version == 0 || abs(version - WIRE_VERSION) > 1)
		return fail(error, ERROR_PROTOCOL,
			    "the peer speaks wire version %d and this release version %d; "
			    "upgrade the older one",
			    version, WIRE_VERSION);
	if (length > FRAME_MAX_BYTES)
		return fail(error, ERROR_PROTOCOL,
			    "a message of %zu bytes is over the limit of %zu", length,
			    FRAME_MAX_BYTES);
	*size = sizeof(fields) + length;
	return true;
}

Message *frame_decode(arena *pool, const void *data, size_t size, GError **error)
{
	size_t frame_size = FRAME_HEADER_BYTES;
	if (size >= FRAME_HEADER_BYTES && !frame_measure(data, &frame_size, error))
		return NULL;
	Message *message = NULL;
	if (frame_size <= size)
		message = message_unpack(pool, &message__descriptor,
					 (const uint8_t *)data + FRAME_HEADER_BYTES,
					 frame_size - FRAME_HEADER_BYTES);
	if (message && message->body_case == MESSAGE__BODY_STRICT)
		message = message_unpack(pool, &message__descriptor, message->strict.data,
					 message->strict.len);
	if (message && message_can_be_repacked(message))
		return message;
	return fail_null(error, ERROR_PROTOCOL, "a message is damaged");
}

/* For a read or a write that has moved nothing. */
static bool fail_as_broken(ssize_t result, GError **error)
{
	return fail(error, ERROR_UNREACHABLE, "%s",
		    result < 0 ? g_strerror(errno) : "the connection was closed");
}

bool frame_send(int socket, const Message *message, GError **error)
{
	g_autoptr(GBytes) frame = frame_encode(message);
	ProtobufCBinaryData bytes = message_bytes(frame);
	for (size_t done = 0; done < bytes.len;) {
		ssize_t sent = TEMP_FAILURE_RETRY(
			send(socket, bytes.data + done, bytes.len - done, MSG_NOSIGNAL));
		if (sent <= 0)
			return fail_as_broken(sent, error);
		done += (size_t)sent;
	}
	return true;
}

static bool read_exactly(int fd, uint8_t *data, size_t size, GError **error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + done, size - done));
		if (got <= 0)
			return fail_as_broken(got, error);
		done += (size_t)got;
	}
	return true;
}

Message *frame_receive(int fd, arena *pool, GError **error)
{
	uint8_t header[FRAME_HEADER_BYTES];
	size_t size = 0;
	if (!read_exactly(fd, header, sizeof(header), error) ||
	    !frame_measure(header, &size, error))
		return NULL;
	g_autofree uint8_t *frame = g_malloc(size);
	memcpy(frame, header, sizeof(header));
	if (!read_exactly(fd, frame + sizeof(header), size - sizeof(header), error))
		return NULL;
	return frame_decode(pool, frame, size, error);
}
