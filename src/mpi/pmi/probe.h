/* Slipway's own two requests in PMI-1, with which `slipway mpi-check` times the step tree. Their
 * bytes are made in the shepherd, because a PMI value holds only 1,024.
 *
 *   cmd=slipway_echo node=N bytes=B   B bytes go to that node, and come back
 *   cmd=slipway_fence bytes=B         a fence of all nodes, to which this one gives B bytes
 *
 * The reply to either is "cmd=slipway_result rc=0 bytes=B", with the count of bytes that arrived.
 * A node has one of these open at a time. */
#pragma once

#include "mpi/pmi/pmi.h"

#define PROBE_MAX_BYTES (16 * MIB)

pmi_probe *pmi_probe_new(world *shared);
void pmi_probe_free(pmi_probe *self);

/* Rows of pmi_command. */
bool pmi_probe_echo(pmi_request *request, GError **error);
bool pmi_probe_fence(pmi_request *request, GError **error);

/* Ignores messages that are not its own. */
void pmi_probe_receive(pmi_probe *self, uint32_t from, const PeerMessage *message);
