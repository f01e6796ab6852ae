/* What a step and the steps that it spawns have in common, as a state machine with no I/O: the
 * names that they publish through PMIx, and collectives and direct modex across their namespaces.
 *
 * It runs in the first step's srun, which outlives them all. A node reaches it by sending to
 * WIREUP_HUB. Nothing that stays within one step comes here, so MPI_Init never does. */
#pragma once

#include "base/error.h"
#include "mpi/effects.h"

#define HUB_MAX_PUBLISHED 65536U
#define HUB_MAX_PUBLISHED_BYTES 65536U
#define HUB_MAX_LOOKUPS 65536U /* that wait */

/* A HubRequest that still lacks its request id. */
#define HUB_REQUEST(KIND, field, value)                                                            \
	((HubRequest){ PROTOBUF_C_MESSAGE_INIT(&hub_request__descriptor),                          \
		       .body_case = HUB_REQUEST__BODY_##KIND, .field = (value) })

typedef struct hub hub;

/* Who waits for a reply. `step` is the owner's handle, which must stay valid after its removal. */
typedef struct {
	void *step;
	uint32_t node, request_id;
} hub_caller;

/* Neither function calls back into the hub before it returns, but for hub_answer_spawn. */
typedef struct {
	void (*send)(void *step, uint32_t node, const PeerMessage *message);
	void (*spawn)(hub_caller caller, const SpawnRequest *request);
} hub_host;

hub *hub_new(const hub_host *host);
void hub_free(hub *self);

void hub_add_step(hub *self, void *step, const StepLayout *layout);
/* Whatever waits for that step fails. */
void hub_remove_step(hub *self, const void *step);

void hub_receive(hub *self, void *step, uint32_t node, const PeerMessage *message, int64_t now_us);
/* `spawned` has been added, or is NULL for a refusal. */
void hub_answer_spawn(const hub *self, hub_caller caller, const void *spawned);
