/* The thread that uses the store. */
#pragma once

#include "controller/peer.h"

bool worker_start(controller *self, GError **error);
/* Runs the loop until no work is left. */
void worker_finish(controller *self);
/* `work` runs off the loop, after all earlier work; then `done` runs on it. */
void worker_submit(controller *self, void (*work)(void *data), void (*done)(void *data),
		   void *data);

request_handler worker_answer_ping;
