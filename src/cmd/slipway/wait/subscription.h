/* A link on which the controller tells how far some jobs have come. It is for a command that has a
 * loop of its own, and goes on after a break where it left off. */
#pragma once

#include "cmd/common/client.h"

typedef struct feed feed;

/* `targets` is an array of Target. With none, it follows the user's jobs, also those to come.
 * `asker` is the job of that cluster in which the command runs, or 0. */
feed *feed_new(const GArray *targets, uint32_t asker);
void feed_free(feed *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(feed, feed_free)

/* Takes over a socket to the controller, and asks on it. */
void feed_open(feed *self, int socket);
/* To wait on; -1 while there is none. */
int feed_socket(const feed *self);
/* Reads one message. A failure closes the socket, and a break is ERROR_UNREACHABLE. */
bool feed_read(feed *self, GError **error);
/* The same, where `controller` keeps track of the controller's silence. */
bool feed_read_for(feed *self, client *controller, GError **error);
/* Asks for news at once. The feed is not current until that has been read. */
void feed_hurry(feed *self);
bool feed_is_current(const feed *self);
/* The last news, which lasts until the next; NULL before the first. */
const Progress *feed_latest(const feed *self);

static inline uint64_t progress_left(const Progress *news)
{
	return news->pending + news->running;
}

static inline uint64_t progress_ended(const Progress *news)
{
	return news->completed + news->failed;
}
