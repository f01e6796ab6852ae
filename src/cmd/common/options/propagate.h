/* --propagate: which of the submitter's soft resource limits the tasks get. */
#pragma once

#include "wire/message.h"

/* Replaces the limits of `tasks`. `names` is a list, "ALL" or "NONE"; NULL is "ALL". */
bool propagate_limits(arena *pool, const char *names, TaskSpec *tasks, GError **error);
