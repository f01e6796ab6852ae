/* The agent's link to its meter: starting one if the host has none, and killing one that is silent.
 * Private to meter.c. */
#pragma once

#include "node/agent/internal.h"

typedef struct {
	void (*linked)(agent *self);
	void (*received)(agent *self, Message *message);
	/* The meter has failed several times running. */
	void (*failing)(agent *self, const char *why);
} meter_handlers;

typedef struct meter_link meter_link;

meter_link *meter_link_open(agent *self, const meter_handlers *handlers);
void meter_link_close(meter_link *link);
/* What is sent while there is no link is dropped. */
void meter_link_send(meter_link *link, const Message *message);
void meter_link_send_frame(meter_link *link, GBytes *frame);
/* Has the meter start again, if its settings have changed. */
void meter_link_review(meter_link *link);
