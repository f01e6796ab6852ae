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

/* The rest is for dynamics.c, on libpmix's thread. */

/* A message on its way to the shepherd. With one of the completions, it then waits for the reply.
 */
typedef struct {
	uint32_t request_id;
	pmix_op_cbfunc_t complete;
	pmix_modex_cbfunc_t complete_with_data;
	pmix_lookup_cbfunc_t complete_lookup;
	pmix_spawn_cbfunc_t complete_spawn;
	void *complete_context;
	uint64_t timeout_ms;  /* 0 for none */
	bool must_not_expire; /* a collective: failing it here would leave the others a round apart
			       */

	GBytes *frame;
	loop_timer *timer;
} call;

/* Gives both their request id. */
pmix_status_t calls_ask_hub(HubRequest request, call details);

const pmix_info_t *calls_find_info(const pmix_info_t info[], size_t count, const char *key);
uint64_t calls_find_timeout_ms(const pmix_info_t info[], size_t count, uint64_t otherwise_ms);
