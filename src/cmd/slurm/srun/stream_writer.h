/* Writes to a descriptor that may block for as long as its reader likes, on a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

typedef struct outlet outlet;

typedef struct {
	int fd;
	void *tag;
	uint32_t stream;
	GBytes *data;
	int error; /* errno, if it was not written */
} outlet_piece;

/* `written` is called from the loop for each piece, in order. An outlet lasts until the process
 * exits, because its thread cannot be interrupted. */
outlet *outlet_new(uv_loop_t *loop, void (*written)(void *context, const outlet_piece *piece),
		   void *context);
/* Takes over the piece's data. */
void outlet_write(outlet *self, outlet_piece piece);
bool outlet_is_idle(const outlet *self);
