/* The effects that go to the clients which watch a job. */
#pragma once

#include "controller/peer.h"

void client_events_watch(peer *who, uint32_t leader_id);
void client_events_unwatch(peer *who);
/* Peers, or NULL. */
GPtrArray *client_events_watchers(const controller *self, uint32_t leader_id);
void client_events_send(controller *self, const effect *what);
/* `array` is NULL unless the event is that one has ended. */
void client_events_send_update(peer *to, JobUpdate__Stage stage, JobRecord **components,
			       size_t count, const job_array *array);
