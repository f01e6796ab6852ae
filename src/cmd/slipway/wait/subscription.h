/* The progress of some jobs, as the controller reports it. After a break it goes on where it left
 * off. */
#pragma once

#include "cmd/common/client.h"

typedef struct subscription subscription;

/* `targets` is an array of Target. With none, it follows the user's jobs, also those to come.
 * `asker` is the job of that cluster in which the command runs, or 0. */
subscription *subscription_new(const GArray *targets, uint32_t asker);
void subscription_free(subscription *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subscription, subscription_free)

/* Makes it the standing request of `link`. If it is already, that asks for a report at once. */
bool subscription_ask(subscription *self, client *link, GError **error);
/* Takes what the link has given, which may be NULL. Returns whether that was a report. */
bool subscription_take(subscription *self, Message *message, GError **error);
/* The last report, which lasts until the next; NULL before the first. */
const Progress *subscription_latest(const subscription *self);

static inline uint64_t progress_left(const Progress *progress)
{
	return progress->pending + progress->running;
}

static inline uint64_t progress_ended(const Progress *progress)
{
	return progress->completed + progress->failed;
}
