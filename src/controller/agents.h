/* The controller's side of its agents: their reports, and the core's orders to them. */
#pragma once

#include "controller/peer.h"

/* agents.c */
request_handler agent_register, agent_ready, agent_released, agent_step_result, agent_expired;
request_handler agent_fault, agent_step_delayed;
void agent_left(peer *who);
/* Gives controller.agents an entry for each of the core's slots. A core that has been rebuilt has
 * numbered its nodes anew. */
void agents_follow_nodes(controller *self, bool is_rebuilt);
/* Its node is about to go, or to move to another host. */
void agent_dismiss(controller *self, const node *target);

/* orders.c: the effects that go to agents, and the controller's own hooks. */
void orders_carry_out(controller *self, const effect *what);
