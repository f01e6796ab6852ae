/* The terminal on standard input, whose modes a command must leave as it found them. */
#pragma once

#include "wire/message.h"

/* False if standard input is no terminal. */
bool terminal_read_size(Terminal *size);

/* For --pty, so that every key reaches the task's own terminal. In the background, the process
 * stops here. A signal that it does not catch restores the modes before it ends or stops it. */
void terminal_make_raw(void);
/* Does nothing unless it was made raw. */
void terminal_restore(void);
bool terminal_is_raw(void);

/* Around a child that may be a shell. One that is killed neither gives back the foreground, nor
 * undoes the modes of its line editor. */
void terminal_lend(void);
void terminal_reclaim(bool child_was_killed);
