/* The link of a command that stays with its job: srun and salloc.
 *
 * It has one standing request, which it sends again whenever it has had to reconnect. Messages,
 * signals and time-outs come out of line_wait one at a time, so its callers read from top to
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

typedef struct line line;

/* Takes over `controller`. */
line *line_new(uv_loop_t *loop, client *controller);
void line_free(line *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(line, line_free)

/* Replaces the standing request with a copy of this one. */
void line_ask(line *self, const Message *request);
/* Nothing depends on the controller now: an outage is waited out silently, however long it is. */
void line_be_patient(line *self, bool patient);
bool line_is_connected(const line *self);
const char *line_dir(const line *self);

/* From now on this signal is an event. */
void line_catch(line *self, int signal);
/* One EVENT_TIMEOUT after so long; a negative time cancels it. */
void line_set_timeout(line *self, int64_t delay_ms);
/* For callbacks on the same loop, which have changed what the caller of line_wait waits for. */
void line_wake(line *self);

/* The event is valid until the next call. */
const event *line_wait(line *self);
