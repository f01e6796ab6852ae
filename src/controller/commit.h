/* Commit, then act. Nothing that is sent through these functions leaves before the changes made so
 * far are on the disk. */
#pragma once

#include "controller/peer.h"

void turn_start(controller *self);
/* After an agent's message has been dealt with. It may end the turn, and so drop any peer. */
void turn_count_report(controller *self);
store_batch *turn_batch(controller *self);
void turn_defer(controller *self, void (*act)(void *context, bool committed), void *context);
void turn_send(peer *to, const Message *message);
void turn_send_frame(peer *to, GBytes *frame);
/* If the commit fails, the peer gets a Failure instead. */
void turn_reply(peer *to, const Message *message);
void turn_reply_failure(peer *to, const GError *error);
/* Copies `message`, a Script or one with a batch Grant, and puts the stored files in it. */
void turn_send_with_files(peer *to, const Message *message, const JobPrivate *hashes);

/* Gives the core the time, and tells it if the clock has been set. */
void turn_update_time(controller *self);
