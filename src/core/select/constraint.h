/* --constraint, worked out for a cluster's nodes.
 *
 *   a&b  a,b   a node with both; this binds more tightly than |
 *   a|b        a node with either
 *   (a|b)&c    grouping
 *   a*2        at least two of the job's nodes have a
 *   [a|b]      all of the job's nodes have a, or all have b
 *   [a*1&b*2]  several counts */
#pragma once

#include "base/bitset.h"
#include "base/error.h"

typedef struct {
	bitset nodes;
	uint32_t count; /* of a quota */
} node_group;

typedef struct {
	bitset nodes;    /* any of the job's is one of these */
	GArray *choices; /* node_group: all of the job's are in one of these, if there are any */
	GArray *counts;  /* node_group */
} constraint;

/* `nodes` are the core's. The result must be cleared, after a failure too. */
bool constraint_parse(constraint *self, const char *text, const GPtrArray *nodes, GError **error);
void constraint_clear(constraint *self);
