/* Reads a descriptor that may block, on a thread of its own, one piece each time that it is asked.
 */
#pragma once

#include <uv.h>

typedef struct stdin_reader stdin_reader;

/* `received` is called from the loop; no bytes are the end. A reader lasts until the process exits,
 * because its thread cannot be interrupted. */
stdin_reader *stdin_reader_new(uv_loop_t *loop, int fd,
			       void (*received)(void *context, const void *data, size_t size),
			       void *context);
/* Does nothing while a piece is on its way, or after the end. */
void stdin_reader_request(stdin_reader *self);
