/* Lengths of time, in seconds, as Slurm's commands read and print them. */
#pragma once

#include "base/base.h"

#define DURATION_UNLIMITED INT64_C(-1)
#define DURATION_MAX_S (INT64_C(100) * 366 * 24 * 3600)

/* Slurm's forms (M, M:S, H:M:S, D-H, D-H:M, D-H:M:S) round up to a minute; forms with units
 * (90s, 2h, 1h30m, 1.5d) are kept to the second. 0, -1, UNLIMITED and INFINITE mean no limit. */
bool duration_parse(const char *text, int64_t *seconds);

/* [D-]HH:MM:SS, as scontrol and sacct print. */
char *duration_format(int64_t seconds);
/* [[D-]H:]M:SS, as squeue and sinfo print. */
char *duration_format_short(int64_t seconds);
