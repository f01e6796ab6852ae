/* Printing scontrol's KEY=VALUE records. */
#pragma once

#include "cmd/slurm/scontrol/scontrol.h"
#include "format/document.h"

/* A row in scontrol's spelling, about nothing yet. */
row record_row(const scontrol *self);

void record_print_rows(const scontrol *self, const json_form *form, const record_part *parts,
		       const GArray *rows);

/* A remark, which Slurm prints on standard output even if it is bad news. --quiet drops it,
 * and --json moves it to standard error. */
void record_say(const scontrol *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
