/* srun's terminal under --pty: raw, so that every key reaches the task's own terminal. */
#pragma once

#include "wire/message.h"

/* False if standard input is no terminal. */
bool terminal_read_size(Terminal *size);
void terminal_make_raw(void);
/* Does nothing unless it was made raw. */
void terminal_restore(void);
bool terminal_is_raw(void);
