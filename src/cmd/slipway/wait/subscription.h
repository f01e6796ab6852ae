/* A link on which the controller tells how far some jobs have come. It is for a command that has a
 * loop of its own, and goes on after a break where it left off. */
#pragma once

#include "cmd/common/client.h"

typedef struct subscription subscription;

/* `targets` is an array of Target. With none, it follows the user's jobs, also those to come.
 * `asker` is the job of that cluster in which the command runs, or 0. */
subscription *subscription_new(const GArray *targets, uint32_t asker);
void subscription_free(subscription *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subscription, subscription_free)

/* Takes over a socket to the controller, and asks on it. */
void subscription_open(subscription *self, int socket);
/* To wait on; -1 while there is none. */
int subscription_socket(const subscription *self);
/* Reads one message. A failure closes the socket, and a break is ERROR_UNREACHABLE. */
bool subscription_read(subscription *self, GError **error);
/* The same, where `controller` keeps track of the controller's silence. */
bool subscription_read_for(subscription *self, client *controller, GError **error);
/* Asks for a report at once. The subscription is not current until that has been read. */
void subscription_refresh(subscription *self);
bool subscription_is_current(const subscription *self);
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
