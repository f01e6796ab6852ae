/* The input is a frame, and then the body of one. */
#include "fuzz.h"
#include "wire/frame.h"

static void decode(const uint8_t *data, size_t size)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const Message *message = frame_decode(pool, data, size, &error);
	g_assert(!message != !error);
	g_autoptr(GBytes) again = message ? frame_encode(message) : NULL;
	g_assert(!again ||
		 frame_decode(pool, g_bytes_get_data(again, NULL), g_bytes_get_size(again), NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode(data, size);
	g_autoptr(GByteArray) frame = g_byte_array_new();
	uint32_t length = GUINT32_TO_BE((uint32_t)size);
	g_byte_array_append(frame, (const uint8_t[]){ 'S', 'W', 0, WIRE_VERSION }, 4);
	g_byte_array_append(frame, (const uint8_t *)&length, sizeof(length));
	g_byte_array_append(frame, data, (guint)size);
	decode(frame->data, frame->len);
	return 0;
}
