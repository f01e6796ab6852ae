/* The shape of a tree over nodes 0 to count-1, rooted at 0 and filled level by level. */
#pragma once

#include "base/base.h"

/* Not for the root. */
static inline uint32_t tree_parent(uint32_t node, uint32_t width)
{
	return (node - 1) / width;
}

/* A node's children are consecutive. Returns how many it has. */
static inline uint32_t tree_children(uint32_t node, uint32_t count, uint32_t width, uint32_t *first)
{
	uint64_t start = (uint64_t)node * width + 1;
	*first = start < count ? (uint32_t)start : count;
	return count - *first < width ? count - *first : width;
}

/* Whether `node` is `top` or lies below it. */
static inline int tree_contains(uint32_t top, uint32_t node, uint32_t width)
{
	while (node > top)
		node = tree_parent(node, width);
	return node == top;
}
