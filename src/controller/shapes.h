/* Between the core's amounts of resources and the messages that are stored and sent. */
#pragma once

#include "core/model.h"
#include "wire/message.h"

shape shapes_asked(const Shape *asked);
Share *shapes_share(const node *where, const resources *held, uint32_t tasks, arena *pool);
resources shapes_held(const Share *share);
