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

typedef struct meter_line meter_line;

meter_line *meter_line_open(agent *self, const meter_handlers *handlers);
void meter_line_close(meter_line *line);
/* What is sent while there is no link is dropped. */
void meter_line_send(meter_line *line, const Message *message);
void meter_line_send_frame(meter_line *line, GBytes *frame);
/* Has the meter start again, if its settings have changed. */
void meter_line_review(meter_line *line);
