/* The task's number in front of each line of its output, as --label writes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* " 3: ", as wide as the step's highest rank needs. */
char *label_format(uint32_t rank, uint32_t task_count);

/* These append `data` to `out`. *mid_line carries a line over from one piece to the next. */
void label_lines(GString *out, const char *label, const char *data, size_t size, bool *mid_line);
void label_remove(GString *out, const char *label, const char *data, size_t size, bool *mid_line);
