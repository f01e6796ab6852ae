/* libpmix's calls to its host, turned into messages for the shepherd, and the way back.
 *
 * libpmix calls on a thread of its own. Those calls only queue a frame; the loop's thread sends it,
 * and later completes the call. */
#pragma once

#include <pmix_server.h>

#include "base/loop.h"
#include "mpi/pmix/channel.h"

/* Once for each process; the arguments last as long. Returns the table for PMIx_server_init. */
pmix_server_module_t *calls_open(uv_loop_t *loop, wire_link *shepherd, const HelperSetup *setup);

/* Any message from the shepherd but the first. */
void calls_receive(const HelperMessage *message);
