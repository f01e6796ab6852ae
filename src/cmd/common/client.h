/* A command's link to the controller.
 *
 * A cluster that was stopped, or never started, is an error at once. A controller that has died
 * is an outage, which the client waits out: it says so once, and tries again with growing pauses,
 * for a bounded time (SLIPWAY_RETRY_SECONDS overrides it). One that hangs gets the same time. A
 * ping tells it from one that only has nothing to say yet, which is waited for without end. */
#pragma once

#include "cmd/slipway/cluster/directory.h"
#include "wire/message.h"

typedef enum {
	CLIENT_ASKS,    /* waits out a short outage */
	CLIENT_SUBMITS, /* waits out a long one, and starts the user's own cluster if need be */
} client_purpose;

typedef struct client client;

/* For the cluster in `dir`. NULL means $SLIPWAY_DIR, or else the user's own. */
client *client_new(const char *dir, client_purpose purpose);
/* For a cluster that -M names. With `one_of_several`, it is given up soon if it does not answer. */
client *client_new_named(const named_cluster *cluster, client_purpose purpose, bool one_of_several);
void client_free(client *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client, client_free)

/* Sends `request`, connecting first if need be, and returns the first answer, in `pool`. After a
 * break it sends it again, marked as a repeat. A Failure becomes the error. */
Message *client_call(client *self, Message *request, arena *pool, GError **error);
/* The same, where any answer but one of the kind `expected` is an error. */
Message *client_expect(client *self, Message *request, Message__BodyCase expected, arena *pool,
		       GError **error);
/* A further message for the last request. A break is ERROR_UNREACHABLE. */
Message *client_receive(client *self, arena *pool, GError **error);

/* For commands with an event loop of their own: one attempt to connect, which does not wait, and
 * gives a blocking socket. */
int client_connect(client *self, GError **error);
/* After an attempt has failed with `why`: the pause before the next, or -1 to give up. */
int client_next_pause_ms(client *self, const GError *why);
/* Whether the controller, or a relay, is done with a link on which it has sent this failure. */
bool client_must_reconnect(const GError *why);
/* Each message that comes goes through this. Returns false for a ping, which is for nobody else. */
bool client_note_message(client *self, const Message *message);

/* Each wait for a message lies between these two, and lasts at most the milliseconds that the first
 * returns. The second is for a wait that has brought none. */
int client_begin_wait(client *self);
typedef enum {
	WAIT_AGAIN,
	WAIT_PING, /* send one, and wait again */
	WAIT_GIVE_UP,
} wait_outcome;
wait_outcome client_end_wait(client *self, GError **error);
/* The same, and sends the ping on `socket`, which may be -1. Returns false to give up. */
bool client_end_wait_on(client *self, int socket, GError **error);

/* Whether the last failure was that of a controller that hangs, which gets no second try. */
bool client_has_given_up(const client *self);
/* A controller that hangs is given up after so long, if that is sooner. */
void client_limit_timeout(client *self, int64_t timeout_us);
/* An outage, or a full queue, is an error at once. */
void client_never_wait(client *self);

/* The cluster's folder. */
const char *client_dir(const client *self);
