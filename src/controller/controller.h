/* The controller: drives the core, keeps the store, and serves commands and agents. */
#pragma once

#include "base/error.h"

/* Runs until SIGTERM. With `paused`, no job starts. */
bool controller_run(const char *dir, bool paused, GError **error);
/* For a cluster that is about to start: gives the folder the files that follow from its store. */
bool controller_unpack(const char *dir, GError **error);
