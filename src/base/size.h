/* Amounts of memory, in MiB, as Slurm's commands read and print them. */
#pragma once

#include "base/base.h"

#define SIZE_MAX_MB (UINT64_C(1) << 40)

/* "100" (MiB), "2G", "2gb", "1.5GiB", "1500K". Rounds up. */
bool size_parse_mb(const char *text, uint64_t *mb);
/* "100M", "2G", "1.50G"; "0" for nothing. */
char *size_format_mb(uint64_t mb);
