/* A node's state in Slurm's words, which make it a base state and flags. */
#pragma once

#include "format/field.h"

enum {
	/* Exactly one of these four. */
	NODE_DOWN = 1,
	NODE_IDLE = 2,
	NODE_ALLOCATED = 4,
	NODE_MIXED = 8,
	/* Under drain, one of these two. */
	NODE_DRAINED = 16,
	NODE_DRAINING = 32,
	NODE_COMPLETING = 64,
	NODE_NOT_RESPONDING = 128,
};

/* The bits rise so that Slurm's order of states is their order as numbers. */
unsigned node_state(const NodeRecord *node);
