/* Sets of nodes, compared a word at a time: a pass does this for every job that it looks at. */
#pragma once

#include "base/bitset.h"

static inline uint64_t nodes_word(const bitset *set, uint32_t word)
{
	return set && word < set->word_count ? set->words[word] : 0;
}

static inline bool nodes_within(const bitset *set, const bitset *bounds)
{
	for (uint32_t i = 0; i < set->word_count; i++) {
		if (set->words[i] & ~nodes_word(bounds, i))
			return false;
	}
	return true;
}

static inline bool nodes_overlap(const bitset *set, const bitset *others)
{
	for (uint32_t i = 0; i < set->word_count; i++) {
		if (set->words[i] & nodes_word(others, i))
			return true;
	}
	return false;
}

static inline void nodes_intersect(bitset *set, const bitset *others)
{
	for (uint32_t i = 0; i < set->word_count; i++)
		set->words[i] &= nodes_word(others, i);
}

/* The lowest member at or above `from` that is not in `barred`, which may be NULL; or -1. */
static inline int nodes_next(const bitset *set, const bitset *barred, int from)
{
	uint64_t wanted = UINT64_MAX << (from % 64);
	for (uint32_t i = (uint32_t)from / 64; i < set->word_count; i++, wanted = UINT64_MAX) {
		uint64_t open = set->words[i] & ~nodes_word(barred, i) & wanted;
		if (open)
			return (int)i * 64 + __builtin_ctzll(open);
	}
	return -1;
}
