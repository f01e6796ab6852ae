/* Ends a step whose ranks would wait for ever, as a state machine with no I/O.
 *
 * No MPI library notices a peer that never arrives. The sign is two facts together, on any nodes
 * and in either order: a task has begun its nth MPI program, and a task has ended with fewer than n
 * seen through. A fact climbs the step tree until it reaches a node that knows it already, and the
 * first node that knows such a pair ends the step. A node outlives its subtree, so the two always
 * meet; where no task begins wire-up, nothing is ever ended. */
#pragma once

#include "mpi/effects.h"

typedef struct {
	uint32_t rank;
	int wait_status;
	uint32_t programs; /* that it saw through */
	bool finalized;    /* the last that it began was one of them */
} watchdog_exit;

/* Set `step` and `out`, which outlive it; the rest starts as zero, but `begun` as 1 in a step
 * whose ranks are awaited from the start. */
typedef struct {
	const wireup_step *step;
	const effects *out;
	uint32_t begun; /* the most programs that any task has begun */
	bool has_exit;
	watchdog_exit
		first_exit; /* the first that was heard of, among those with fewest programs */
} watchdog;

void watchdog_begun(watchdog *self, uint32_t programs);
void watchdog_exited(watchdog *self, watchdog_exit gone);
/* Ignores messages that are not its own. */
void watchdog_receive(watchdog *self, const PeerMessage *message);
