/* Names the jobs that have failed or are stuck: the first few with the cause, the rest by id. */
#pragma once

#include "cmd/common/client.h"
#include "cmd/slipway/wait/display.h"

void failed_jobs_name(const display *out, client *link, const Progress *progress);
void failed_jobs_name_stuck(const display *out, client *link, const Progress *progress);
/* A copy of progress that has been followed since the first time, in which the jobs that were
 * cancelled before the second do not count as failed. */
Progress *failed_jobs_without_cancelled(client *link, const Progress *progress, int64_t since_us,
					int64_t before_us, arena *pool);
