/* The sums of a report. A cluster of 1 MW outgrows 64 bits of microjoules in seven months, so they
 * have 128, and travel in halves. */
#pragma once

#include "wire/ledger.pb-c.h"

__extension__ typedef unsigned __int128 energy_sum;

/* `name` is jobs, idle or other of an EnergyLine, or static of an EnergyReport. */
#define energy_sum_get(message, name)                                                              \
	((energy_sum)(message)->name##_high << 64 | (message)->name##_uj)
#define energy_sum_set(message, name, sum)                                                         \
	((message)->name##_uj = (uint64_t)(sum), (message)->name##_high = (uint64_t)((sum) >> 64), \
	 (message)->has_##name##_high = (message)->name##_high > 0)

static inline energy_sum line_metered_uj(const EnergyLine *line)
{
	return energy_sum_get(line, jobs) + energy_sum_get(line, idle) +
	       energy_sum_get(line, other);
}
