/* What commands say on standard error. An error is Slurm's line, then a hint with the cause and
 * the cure. Every line starts with the command's name, and users' text in it is made printable. */
#pragma once

#include "base/error.h"

/* "sbatch: ..." */
void report_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "sbatch: error: ..." */
void report_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "sbatch: hint: ..." */
void report_hint(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "sbatch: warning: ...", on a terminal only: programs parse what a successful command prints. */
void report_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* "sbatch: error: DOING: Slurm's sentence" and the error's own message as the hint. An error that
 * has no such sentence is one line. `doing` may be NULL. Returns false. */
bool report_failure(const char *doing, const GError *error);

/* Reports the error's own message, and returns EXIT_FAILURE. */
int report_exit(const GError *error);

/* Sends the lines somewhere else than straight to standard error; NULL undoes it. */
void report_redirect(void (*write_line)(void *context, const char *line, size_t size),
		     void *context);

/* The answer to --version, on standard output. */
void report_version(void);
