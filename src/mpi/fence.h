/* Fences between nodes: an all-gather of opaque bytes, as a state machine with no I/O.
 *
 * The nodes that take part form a tree (base/tree.h) in ascending order, so a fence of all nodes
 * runs on the step's own tree, and a node outside a fence keeps nothing for it. Contributions go
 * up, and the root's concatenation of them comes down: every node gets the same bytes.
 *
 * The nth fence that a node enters under a name meets the nth of that name on the others. Any
 * number may be open at once, and messages may come early, twice or in any order.
 *
 * A waiting node sees only its own children, so it cannot tell who is late. At its deadline it
 * tells node 0, which calls the roll and ends the step with the names of those that are absent. */
#pragma once

#include "mpi/effects.h"

/* Of all nodes together. The rest of a frame is for the envelopes. */
#define FENCE_MAX_BYTES (FRAME_MAX_BYTES - MIB)
#define FENCE_ROLL_CALL_US SECOND_US

typedef struct fence_table fence_table;

typedef struct {
	const char *name;      /* one name always has the same nodes */
	const uint32_t *nodes; /* ascending, with this one among them */
	uint32_t node_count;   /* 0 for all of the step's */
	const void *data;
	size_t size;
	int64_t deadline_us; /* or TIME_NEVER */
	/* It may be called before fence_enter returns, and may enter another fence. */
	void (*done)(void *context, const void *data, size_t size);
	void *context;
	GDestroyNotify free_context; /* optional; called whether or not the fence completes */
} fence_entry;

/* `step` and `out` outlive the table. */
fence_table *fence_table_new(const wireup_step *step, const effects *out);
void fence_table_free(fence_table *table);

void fence_enter(fence_table *table, const fence_entry *entry);
/* Ignores messages that are not about fences. */
void fence_receive(fence_table *table, uint32_t from, const PeerMessage *message, int64_t now_us);

/* When fence_expire is next due, or TIME_NEVER. Any other call may change it. */
int64_t fence_next_deadline(const fence_table *table);
void fence_expire(fence_table *table, int64_t now_us);
