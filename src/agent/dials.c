/* Callers of shepherds. A dial is held until its preamble has been read and its step granted. */
#include <errno.h>
#include <unistd.h>

#include "agent/internal.h"
#include "base/file.h"
#include "wire/dial.h"
#include "wire/socket.h"

#define DIAL_LIFE_MS 60000

typedef struct {
	agent *agent;
	GList place;
	loop_watch *reading; /* owns the socket until the preamble is whole */
	int socket;
	loop_timer *life;
	uint32_t uid;
	uint8_t preamble[DIAL_PREAMBLE_BYTES];
	size_t filled;
	StepKey key;
} dial;

static void dial_free(void *context)
{
	dial *self = context;
	g_queue_unlink(&self->agent->dials, &self->place);
	loop_watch_free(self->reading);
	loop_timer_free(self->life);
	file_close(&self->socket);
	g_free(self);
}

static void offer(dial *self)
{
	if (self->socket < 0 || !steps_take_dial(self->agent, &self->key, self->socket, self->uid))
		return;
	self->socket = -1;
	dial_free(self);
}

static void on_readable(void *context)
{
	dial *self = context;
	ssize_t got = read(loop_watch_fd(self->reading), self->preamble + self->filled,
			   sizeof(self->preamble) - self->filled);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	self->filled += (size_t)MAX(got, 0);
	if (got > 0 && self->filled < sizeof(self->preamble))
		return;
	if (got <= 0 || !dial_parse(self->preamble, &self->key)) {
		dial_free(self);
		return;
	}
	self->socket = loop_watch_release(g_steal_pointer(&self->reading));
	offer(self);
}

void dials_accept(void *self, int socket)
{
	agent *owner = self;
	struct ucred caller = { .uid = (uid_t)-1 };
	socket_peer(socket, &caller, NULL);
	dial *added = g_new(dial, 1);
	*added = (dial){ owner, { .data = added }, .socket = -1, .uid = caller.uid };
	added->reading = loop_watch_new(owner->loop, socket, UV_READABLE, on_readable, added);
	added->life = loop_timer_new(owner->loop, dial_free, added);
	loop_timer_after(added->life, DIAL_LIFE_MS);
	g_queue_push_tail_link(&owner->dials, &added->place);
}

void dials_retry(agent *self)
{
	for (GList *place = self->dials.head, *next = NULL; place; place = next) {
		next = place->next;
		offer(place->data);
	}
}
