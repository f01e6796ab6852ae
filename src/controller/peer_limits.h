/* No user can use up the controller's descriptors or its memory.
 *
 * Connections are given out in tiers of what the limit on open files allows. Commands that only
 * wait get the first part, and steps that can run some more, so waiting ones never keep out the
 * work that they wait for. The rest is for commands that ask and leave. A command that is turned
 * away hangs up, and tries again for as long as it takes.
 *
 * A user's bytes in flight are their requests that are incomplete or not yet committed, what is
 * kept for their listings and their waits, and the answers that they have not read. */
#pragma once

#include "controller/peer.h"

/* The percentage of all connections, or of a user's, up to which one may be kept for this. */
typedef enum {
	STAY_TO_WAIT = 60,
	STAY_TO_RUN = 85,
} stay_purpose;

void peer_limits_start(controller *self);

/* Before a request keeps its connection, and `bytes` with it. Fails with ERROR_CONNECTIONS. */
bool peer_limits_may_stay(peer *who, stay_purpose purpose, size_t bytes, GError **error);
/* Before a request is carried out. Fails with ERROR_FULL. */
bool peer_limits_admit(peer *from, size_t request_bytes, GError **error);
/* If the user is short of room, drops those of their links on which bytes have stood still. */
void peer_limits_drop_stalled(controller *self, const user_use *user, const peer *spared);
