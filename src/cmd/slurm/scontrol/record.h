/* scontrol's KEY=VALUE records. In their text a newline starts a new line, which is indented, or
 * under --oneliner becomes a space. Values are printable, and so hold none. */
#pragma once

#include "cmd/slurm/scontrol/scontrol.h"
#include "format/document.h"

/* A record is an array of these that ends in an empty one. */
typedef struct {
	const char *template;  /* see layout_from_template */
	const char *otherwise; /* if set, stands for it when one of its fields has no value */
	bool detail;           /* only under --details */
	void (*append)(const row *at, GString *text); /* instead of a template */
} record_part;

/* A row in scontrol's spelling, about nothing yet. */
row record_row(const scontrol *self);

void record_print_rows(const scontrol *self, const json_form *form, const record_part *parts,
		       const GArray *rows);

/* A remark, which Slurm prints on standard output even if it is bad news. --quiet drops it,
 * and --json moves it to standard error. */
void record_say(const scontrol *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
