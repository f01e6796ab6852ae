/* The nodes, sorted into sets of equal weight. All zeroes is an empty list. */
#pragma once

#include "base/bitset.h"

typedef struct {
	uint64_t weight;
	bitset nodes;
} tier;

typedef struct {
	tier *list; /* the lightest first */
	uint32_t count;
} tiers;

void tiers_add(tiers *self, uint64_t weight, uint32_t node);
void tiers_clear(tiers *self);
