/* A link to the controller: the one way to reach it. It prints nothing, reads no environment and
 * starts no cluster. A command's part of that is in cmd/common/client.h.
 *
 * A cluster that was stopped, or never started, is an error at once. A controller that has died is
 * an outage, which the client waits out: it says so once, and sends its request again with growing
 * pauses, for a bounded time. A ping tells a controller that hangs, and is given up, from one that
 * only has nothing to say yet, and is waited for without end. */
#pragma once

#include <poll.h>

#include "wire/message.h"

typedef struct {
	const char *dir;   /* the cluster's folder */
	const char *name;  /* for errors, if the user chose it by that; or NULL */
	bool is_collector; /* the folder is a collector's, beside stock Slurm */

	int64_t retry_us;   /* how long an outage or a full queue is waited out */
	int64_t timeout_us; /* how long the controller may say nothing; TIME_NEVER for no limit */
	bool is_deadline;   /* no pings: the answer itself has to come in that time */
	bool in_job;        /* the cluster ran when the job started, so it has not been stopped */
	bool is_starting; /* the caller starts the controller: that none listens yet is no outage */

	/* Each may be NULL. */
	void (*tell)(const char *text); /* the user, that a wait has become long */
	bool (*before_first_attempt)(const char *dir, GError **error);
	/* When no controller listens: 1 if one is about to, 0 if not, and -1 for an error. */
	int (*on_absence)(const char *dir, GError **error);
} client_settings;

typedef struct client client;

/* It connects on first use. */
client *client_open(const client_settings *settings);
void client_free(client *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client, client_free)

const char *client_dir(const client *self);
/* Lowers the times of its settings. */
void client_limit(client *self, int64_t retry_us, int64_t timeout_us);
/* Nothing depends on the controller now: an outage is waited out silently, however long it is. */
void client_set_retry_forever(client *self, bool retry_forever);

/* ---- Calls. Messages are allocated in `pool`, and a Failure becomes the error. ---- */

/* Sends `request` until it has an answer, and returns that. A repeat acts once. */
Message *client_call(client *self, const Message *request, arena *pool, GError **error);
/* The same, where any answer but one of the kind `expected` is an error. */
Message *client_expect(client *self, const Message *request, Message__BodyCase expected,
		       arena *pool, GError **error);
/* The next message. After a call, a break is ERROR_UNREACHABLE. */
Message *client_receive(client *self, arena *pool, GError **error);
/* Passes on `message`, which may be NULL, unless it is of another kind. */
Message *client_check_kind(Message *message, Message__BodyCase expected, GError **error);

/* ---- Subscriptions ---- */

/* Makes `request` the standing request, which is sent now and again after every break, until an
 * error ends it. Its body has to last that long, and may be changed meanwhile. Does not block. */
bool client_subscribe(client *self, const Message *request, GError **error);
/* As client_receive, but gives NULL and no error after `timeout_ms`, or when `interrupt` can be
 * read. Either may be -1. */
Message *client_await(client *self, int interrupt, int timeout_ms, arena *pool, GError **error);

/* For a caller with a loop of its own, each wait lies between these two. The first says what to
 * wait for, and returns for how many milliseconds at most, or -1. The second does not block. It
 * gives a message, an error or neither, and may close the descriptor. */
int client_prepare(client *self, struct pollfd *event);
Message *client_serve(client *self, arena *pool, GError **error);

bool client_is_connected(const client *self);
/* Hands over the socket, or -1, for a request that holds as long as its link is open. */
int client_detach(client *self);
