/* The calls that reach beyond the step's own namespace, as requests for the hub (hub.h): spawn,
 * connect and disconnect, and publish, lookup and unpublish. */
#pragma once

#include "mpi/pmix/server/calls.h"

/* Fills in those entries of `module`. A connect waits for so long, unless it says otherwise. */
void dynamics_offer(pmix_server_module_t *module, uint64_t connect_timeout_ms);

pmix_status_t dynamics_enter_collective(Collective__Kind kind, const pmix_proc_t procs[],
					size_t count, ProtobufCBinaryData data, call details);
pmix_status_t dynamics_fetch(const pmix_proc_t *proc, call details);

/* Hands the published values in a reply to the look-up that waits for them. */
void dynamics_complete_lookup(const call *waiting, pmix_status_t status, const HubReply *reply);
