/* The controller: drives the core, keeps the store, and serves commands and agents. */
#pragma once

#include "base/error.h"

/* Runs until SIGTERM. With `paused`, no job starts. */
bool controller_run(const char *dir, bool paused, GError **error);
