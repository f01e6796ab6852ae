/* Reaching a step's shepherd on a node. The caller connects to the node's agent and writes a
 * preamble of fixed size; the agent reads no more than that, and passes the socket on. */
#pragma once

#include "wire/message.h"

#define DIAL_PREAMBLE_BYTES 16

/* A non-blocking socket, on which frames for the shepherd may follow at once. */
int dial_step(const char *address, const StepKey *key, GError **error);

bool dial_parse(const uint8_t preamble[DIAL_PREAMBLE_BYTES], StepKey *key);
