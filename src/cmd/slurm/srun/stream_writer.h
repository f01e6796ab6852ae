/* Writes to a descriptor that may block for as long as its reader likes, on a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

typedef struct stream_writer stream_writer;

typedef struct {
	int fd;
	void *tag;
	uint32_t stream;
	GBytes *data;
	int error; /* errno, if it was not written */
} stream_writer_piece;

/* `written` is called from the loop for each piece, in order. A writer lasts until the process
 * exits, because its thread cannot be interrupted. */
stream_writer *stream_writer_new(uv_loop_t *loop,
				 void (*written)(void *context, const stream_writer_piece *piece),
				 void *context);
/* Takes over the piece's data. */
void stream_writer_write(stream_writer *self, stream_writer_piece piece);
bool stream_writer_is_idle(const stream_writer *self);
