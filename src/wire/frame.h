/* Messages on a byte stream. A frame is "SW", the wire version (2 bytes), the length of the body
 * (4 bytes; both big-endian), and a packed Message. */
#pragma once

#include "wire/message.h"

/* A release reads frames of its own version and of the two next to it. */
#define WIRE_VERSION 1
#define FRAME_HEADER_BYTES 8

GBytes *frame_encode(const Message *message);

/* Checks a header, and gives the size of the whole frame. */
bool frame_measure(const uint8_t header[FRAME_HEADER_BYTES], size_t *size, GError **error);
/* Decodes the frame at the start of `data`. */
Message *frame_decode(arena *pool, const void *data, size_t size, GError **error);

/* For a blocking descriptor. A link that breaks is ERROR_UNREACHABLE. */
bool frame_send(int socket, const Message *message, GError **error);
Message *frame_receive(int fd, arena *pool, GError **error);
