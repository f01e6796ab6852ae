/* The work of mpi-check's tasks, one on each node. They drive their shepherds through PMI_FD
 * (mpi/pmi/probe.h), and the first node's task keeps the time and prints the table. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define MEASURE_MAX_SIZES 32
#define MEASURE_MAX_ROUNDS 1000000

typedef struct {
	uint32_t count;
	uint32_t bytes[MEASURE_MAX_SIZES];
} size_list;

/* Every task of the step calls it, with the same arguments. */
bool measure_as_task(const size_list *sizes, uint32_t rounds, GError **error);
