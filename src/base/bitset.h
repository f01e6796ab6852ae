/* A set of small numbers, such as a node's CPUs. It grows as needed; all zeroes is the empty set.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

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
