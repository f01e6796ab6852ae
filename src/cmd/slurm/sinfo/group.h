/* Picking nodes and gathering them into sinfo's lines. Nodes share a line unless they differ in a
 * column that is shown. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "format/layout.h"

typedef struct {
	GHashTable *partitions, *nodes; /* sets of names; NULL is all */
	GArray *states;                 /* NULL is all */
	bool only_dead, only_responding;
	bool only_out_of_service; /* down or under drain */
	bool by_node;             /* a line for each node in each partition */
	bool exact;               /* nodes of different sizes do not share a line */
} grouping;

void grouping_clear(grouping *rules);

/* For grouping.states: "idle,mix" is either, and "idle&drain" is both. */
flag_setter grouping_add_states;

/* The rows, which are copies of `base` with a partition and nodes that live in its pool. */
GArray *group_nodes(const grouping *rules, const layout *columns, row base);
/* The same, with a row for each node and no partition in it. */
GArray *group_none(const grouping *rules, row base);
