/* A daemon's log: one time-stamped line on standard error for each call. Library code returns
 * errors instead. */
#pragma once

#include "base/base.h"

/* If standard error is the file at `path`, it is from now on moved to PATH.1 whenever it is full.
 * One of its writers calls this. The string has to last. */
void log_rotate(const char *path);

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
