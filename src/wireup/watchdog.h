/* Ends a step whose ranks would wait for ever, as a state machine with no I/O.
 *
 * No MPI library notices a peer that never arrives. The sign is two facts together, on any nodes
 * and in either order: a task has begun wire-up, and a task has ended without finalizing. Each fact
 * climbs the step tree once, and the first node that knows both ends the step. A node outlives its
 * subtree, so the two always meet; where no task begins wire-up, nothing is ever ended. */
#pragma once

#include "wireup/outlet.h"

/* Set `step` and `out`, which outlive it; the rest starts as zero, but for `begun` in a step
 * whose ranks are awaited from the start. */
typedef struct {
	const wireup_step *step;
	const outlet *out;
	bool begun;
	bool deserted;
	uint32_t deserter; /* the first rank that was heard of */
	int wait_status;
} watchdog;

void watchdog_begun(watchdog *self);
void watchdog_deserted(watchdog *self, uint32_t rank, int wait_status);
/* Ignores messages that are not its own. */
void watchdog_receive(watchdog *self, const PeerMessage *message);
