/* --propagate: which of the submitter's soft resource limits the tasks get. */
#pragma once

#include "spec/request.h"

/* Replaces the limits of `tasks`. `names` is a list, "ALL" or "NONE"; NULL is "ALL". */
bool propagate_limits(const request_context *context, arena *pool, const char *names,
		      TaskSpec *tasks, GError **error);
