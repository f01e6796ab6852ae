/* A daemon's log: one time-stamped line on standard error for each call. Library code returns
 * errors instead. */
#pragma once

#include <glib.h>

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
