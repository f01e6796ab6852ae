/* Calling the controller from a joined host. Its addresses are tried in turn, and names are looked
 * up off the loop. */
#pragma once

#include "wire/link.h"

/* Either the link, which the callee must hand over or close, and the first answer; or why there is
 * none, which may be the controller's own Failure. It is called from the loop. */
typedef void reach_callback(void *context, wire_link *link, Message *answer, const GError *why);

/* Sends `greeting` to each address until one answers. That one moves to the front in `invitation`,
 * which must outlive the call. */
void reach_start(uv_loop_t *loop, Invitation *invitation, const Message *greeting,
		 uint32_t silence_s, reach_callback *done, void *context);
