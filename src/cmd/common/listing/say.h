/* The lines around a listing that scripts know from Slurm. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* A line in which users' text is made printable; say_line's goes to standard output. */
void say_vline(FILE *stream, const char *format, va_list args) G_GNUC_PRINTF(2, 0);
void say_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A line on standard error that, like some of Slurm's, does not begin with the command's name. */
void say_bare(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* "DOING: Slurm's sentence" as such a line, then the hint. Returns false. */
bool say_bare_failure(const char *doing, const GError *error);
/* Slurm's line for an id that is not in the queue. Returns false. */
bool say_unknown_job(const char *doing, uint32_t job);

/* The line with the date and time that heads a long listing. */
void say_date(int64_t now_us);
/* Ends a round of --iterate, and waits for the next. False if the output is gone. */
bool say_end_of_round(uint32_t seconds);
