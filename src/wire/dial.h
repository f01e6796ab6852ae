/* Reaching a step's shepherd on a node. The caller connects to the node's agent and writes a
 * preamble of fixed size; the agent reads no more than that, and passes the socket on.
 *
 * At a "unix:" address the agent checks the caller's uid. At a "tls:" one it checks nothing, and
 * the shepherd has the caller prove that it has the step's key. */
#pragma once

#include "wire/link.h"

#define DIAL_PREAMBLE_BYTES 16
#define DIAL_TIMEOUT_S 60

char *dial_address(const char *host, uint16_t port);

/* Messages for the shepherd may follow at once. */
wire_link *dial_step(uv_loop_t *loop, const char *address, const StepPart *part,
		     const link_handlers *handlers, void *context, GError **error);
bool dial_parse(const uint8_t preamble[DIAL_PREAMBLE_BYTES], StepKey *key);
/* The shepherd's end. Takes over `socket`. `access` may be NULL, and must outlive the link. */
wire_link *dial_answer(uv_loop_t *loop, int socket, const StepAccess *access,
		       const link_handlers *handlers, void *context, GError **error);
