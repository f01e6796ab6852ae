/* What a job's record says of why it waits, runs or has ended, in plain sentences. */
#pragma once

#include "cmd/common/fields/field.h"

/* The row has the job with its steps. `of_scheduler` is what the scheduler says of a job in its
 * queue, or NULL. Gives lines that are not yet printable. */
GPtrArray *explain_job(const row *at, const char *of_scheduler);
