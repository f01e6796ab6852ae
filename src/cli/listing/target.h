/* Job ids as people write them: 45, 45.0, 45.batch, and 48+1 for a component. */
#pragma once

#include <stdbool.h>

#include "wire/message.h"

#define TARGET_FORMS "an id looks like 45, 45.0, 45.batch or 48+1"

bool target_parse(const char *text, Target *target);
char *target_format(const Target *target);

/* This job alone, even if it leads others. */
Target target_of_job(const JobRecord *job);

/* Views an array of Target as a request lists them. */
Target **target_pointers(const GArray *targets, arena *pool);
