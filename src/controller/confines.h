/* What a node is told to hold a step to. */
#pragma once

#include "core/model.h"
#include "wire/message.h"

/* NULL if the step has no part of that node. */
Confines *confines_of(const step *source, const node *where, arena *pool);
