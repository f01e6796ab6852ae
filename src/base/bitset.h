/* A set of small numbers, such as a node's CPUs. It grows as needed; all zeroes is the empty set.
 */
#pragma once

#include "base/base.h"

typedef struct {
	uint64_t *words;
	uint32_t word_count;
} bitset;

void bitset_clear(bitset *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bitset, bitset_clear)

bool bitset_has(const bitset *set, uint32_t number);
uint32_t bitset_count(const bitset *set);
/* The lowest member at or above `from`, or -1. */
int bitset_next(const bitset *set, int from);
#define FOR_MEMBERS(name, set)                                                                     \
	for (uint32_t(name) = UINT32_MAX;                                                          \
	     ((name) = (uint32_t)bitset_next(set, (int)((name) + 1))) != UINT32_MAX;)

void bitset_add(bitset *set, uint32_t number);
void bitset_add_range(bitset *set, uint32_t first, uint32_t count);
void bitset_add_all(bitset *set, const bitset *others);
void bitset_remove(bitset *set, uint32_t number);
void bitset_remove_all(bitset *set, const bitset *others);

/* "0-3,7"; the empty set is "". */
char *bitset_format(const bitset *set);
/* "0,1,2,3,7" */
char *bitset_list(const bitset *set);
/* Adds the numbers in `text`. Fails on bad syntax or a number that is not below `limit`. */
bool bitset_parse(bitset *set, const char *text, uint32_t limit);

/* These go a word at a time, and are inline: the scheduler calls them for each job that it tries.
 */

static inline uint64_t bitset_word(const bitset *set, uint32_t word)
{
	return set && word < set->word_count ? set->words[word] : 0;
}

static inline bool bitset_within(const bitset *set, const bitset *bounds)
{
	for (uint32_t i = 0; i < set->word_count; i++) {
		if (set->words[i] & ~bitset_word(bounds, i))
			return false;
	}
	return true;
}

static inline bool bitset_overlap(const bitset *set, const bitset *others)
{
	for (uint32_t i = 0; i < set->word_count; i++) {
		if (set->words[i] & bitset_word(others, i))
			return true;
	}
	return false;
}

static inline void bitset_intersect(bitset *set, const bitset *others)
{
	for (uint32_t i = 0; i < set->word_count; i++)
		set->words[i] &= bitset_word(others, i);
}

/* The lowest member at or above `from` that is not in `barred`, which may be NULL; or -1. */
static inline int bitset_next_outside(const bitset *set, const bitset *barred, int from)
{
	uint64_t wanted = UINT64_MAX << (from % 64);
	for (uint32_t i = (uint32_t)from / 64; i < set->word_count; i++, wanted = UINT64_MAX) {
		uint64_t open = set->words[i] & ~bitset_word(barred, i) & wanted;
		if (open)
			return (int)i * 64 + __builtin_ctzll(open);
	}
	return -1;
}
