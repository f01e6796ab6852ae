/* The nodes, sorted into sets of equal weight. All zeroes is an empty list. */
#pragma once

#include "base/bitset.h"

typedef struct {
	uint64_t weight;
	bitset nodes;
} weight_set;

typedef struct {
	weight_set *list; /* the lightest first */
	uint32_t count;
} weight_sets;

void weight_sets_add(weight_sets *self, uint64_t weight, uint32_t node);
void weight_sets_clear(weight_sets *self);
