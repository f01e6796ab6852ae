/* The controller and an agent may disagree about the time. Each puts its clock on a message that
 * has times in it, and the other moves those times to its own. */
#pragma once

#include "wire/message.h"

/* A copy of the outermost part, with the present time on it. */
Message clocks_stamp(const Message *message);
void clocks_translate(Message *message);
