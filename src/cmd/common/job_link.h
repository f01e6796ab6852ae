/* The link of a command that stays with its job: srun and salloc.
 *
 * It has one standing request, which it sends again whenever it has had to reconnect. Messages,
 * signals and time-outs come out of job_link_wait one at a time, so its callers read from top to
 * bottom; other users of the loop run meanwhile. */
#pragma once

#include <uv.h>

#include "cmd/common/client.h"

typedef enum {
	EVENT_MESSAGE,
	EVENT_FAILURE, /* the request was refused, or the outage went on too long */
	EVENT_SIGNAL,
	EVENT_TIMEOUT,
	EVENT_WAKE,
} event_kind;

typedef struct {
	event_kind kind;
	Message *message;
	GError *error;
	int signal;
	arena *pool;
} event;

typedef struct job_link job_link;

/* Takes over `controller`. */
job_link *job_link_new(uv_loop_t *loop, client *controller);
void job_link_free(job_link *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_link, job_link_free)

/* Replaces the standing request with a copy of this one. */
void job_link_request(job_link *self, const Message *request);
/* As the client's functions of these names. */
void job_link_set_retry_forever(job_link *self, bool retry_forever);
bool job_link_is_connected(const job_link *self);
const char *job_link_dir(const job_link *self);

/* From now on this signal is an event. */
void job_link_catch(job_link *self, int signal);
/* One EVENT_TIMEOUT after so long; a negative time cancels it. */
void job_link_set_timeout(job_link *self, int64_t delay_ms);
/* For callbacks on the same loop, which have changed what the caller of job_link_wait waits for. */
void job_link_wake(job_link *self);

/* The event is valid until the next call. */
const event *job_link_wait(job_link *self);
