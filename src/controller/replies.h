/* A request that is sent again after a lost reply acts once.
 *
 * The answer to a request that has an id is committed with what the request did, and a repeat only
 * gets that answer. A signal or a notice changes no record, and a crash may come before or after it
 * has left. So its orders are kept with the answer, and a repeat sends them again; each has an id,
 * and a shepherd obeys an id once. An order for a node whose agent is away waits for the agent. */
#pragma once

#include "controller/peer.h"

/* Replaces what is in memory by what the store has. Only while the worker is idle. */
void replies_load(controller *self);

/* Answers `request` if it has been answered before. */
bool replies_repeat(peer *from, const Message *request);
/* Has each node of `target` get the signal or the text of the request that is being dealt with. */
void replies_add_orders(controller *self, const step *target, bool task_only);
/* Sends those orders and then `answer`, and keeps both. */
void replies_send(peer *to, const Message *request, const Message *answer);
/* After an agent has registered. */
void replies_send_due(controller *self);
