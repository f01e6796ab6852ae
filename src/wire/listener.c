#include "wire/listener.h"

#include <sys/socket.h>

#include "base/loop.h"

#define MOST_AT_ONCE 64
#define REST_MS 50

struct listener {
	loop_watch *watch;
	loop_timer *rest;
	void (*accepted)(void *context, int socket);
	void *context;
};

static listener_guard the_guard;

void listener_guard_all(const listener_guard *guard)
{
	the_guard = *guard;
}

/* Callers wait in the backlog meanwhile, and we do not spin. */
static void rest(listener *self)
{
	loop_watch_set(self->watch, 0);
	loop_timer_after(self->rest, REST_MS);
}

static void on_rested(void *context)
{
	listener *self = context;
	loop_watch_set(self->watch, UV_READABLE);
}

static void on_readable(void *context)
{
	listener *self = context;
	for (int i = 0; i < MOST_AT_ONCE; i++) {
		if (the_guard.has_room && !the_guard.has_room(the_guard.context)) {
			rest(self);
			return;
		}
		int socket = accept4(loop_watch_fd(self->watch), NULL, NULL, SOCK_CLOEXEC);
		if (socket >= 0) {
			self->accepted(self->context, socket);
			continue;
		}
		int cause = errno;
		if (cause != EAGAIN && cause != EINTR && cause != ECONNABORTED)
			rest(self);
		if ((cause == EMFILE || cause == ENFILE) && the_guard.exhausted)
			the_guard.exhausted(the_guard.context);
		return;
	}
}

listener *listener_new(uv_loop_t *loop, int socket, void (*accepted)(void *context, int socket),
		       void *context)
{
	listener *self = g_new(listener, 1);
	self->watch = loop_watch_new(loop, socket, UV_READABLE, on_readable, self);
	self->rest = loop_timer_new(loop, on_rested, self);
	self->accepted = accepted;
	self->context = context;
	return self;
}

void listener_free(listener *self)
{
	if (!self)
		return;
	loop_watch_free(self->watch);
	loop_timer_free(self->rest);
	g_free(self);
}
