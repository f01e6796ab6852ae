/* Names the jobs that have failed or are stuck: the first few with the cause, the rest by id. */
#pragma once

#include "cmd/common/client.h"
#include "cmd/slipway/wait/display.h"

void culprits_name_failures(const display *out, client *link, const Progress *news);
void culprits_name_stuck(const display *out, client *link, const Progress *news);
/* Whether each job that counts as failed was in fact cancelled, and before that time. */
bool culprits_were_all_cancelled(client *link, const Progress *news, int64_t before_us);
