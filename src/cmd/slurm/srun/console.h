/* srun's end of the tasks' standard streams. While it is open, srun's own messages take their turn
 * with the tasks' standard error. */
#pragma once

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
