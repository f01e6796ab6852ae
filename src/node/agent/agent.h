/* The agent of one node: its link to the controller, its hooks, and its shepherds. */
#pragma once

#include "base/error.h"

/* Runs until SIGTERM. Jobs go on without it, and the next agent picks them up. */
bool agent_run(const char *dir, const char *node, GError **error);
