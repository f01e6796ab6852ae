/* srun's end of the tasks' standard streams. While it is open, srun's own messages take their turn
 * with the tasks' standard error. */
#pragma once

#include <uv.h>

#include "node/launch/branches.h"

typedef struct console console;

/* `changed` is called from the loop when it has become idle, or has failed. A console lasts until
 * the process exits. */
console *console_open(uv_loop_t *loop, const int streams[3], branches *tree,
		      void (*changed)(void *context), void *context);
void console_close(console *self);

void console_write(console *self, branch *from, const Output *output);
/* Reads more input, if the tree has room for it. */
void console_review_input(console *self);

bool console_is_idle(const console *self);
/* The errno of the first write of the tasks' output that failed, or 0. */
int console_error(const console *self);

/* Reads a descriptor that may block, on a thread of its own, one piece each time that it is asked.
 */

typedef struct stdin_reader stdin_reader;

/* `received` is called from the loop; no bytes are the end. A reader lasts until the process exits,
 * because its thread cannot be interrupted. */
stdin_reader *stdin_reader_new(uv_loop_t *loop, int fd,
			       void (*received)(void *context, const void *data, size_t size),
			       void *context);
/* Does nothing while a piece is on its way, or after the end. */
void stdin_reader_request(stdin_reader *self);
