/* How long jobs waited, in fixed space. A zeroed tally is empty. */
#pragma once

#include <stdint.h>

#define WAIT_CLASSES 8
#define WAIT_BINS 3000

typedef struct {
	uint64_t count;
	uint64_t in_class[WAIT_CLASSES];
	struct {
		uint64_t count;
		double longest_s;
	} bins[WAIT_BINS]; /* each 1% wider than the one before */
} waits;

void waits_add(waits *self, double seconds);
/* The wait that this part of the jobs did not exceed: one job's own, at most 1% too long. */
double waits_quantile(const waits *self, double part);
/* "1 to 10 min" */
const char *waits_class_name(unsigned index);
