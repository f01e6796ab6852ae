/* Connections to shepherds, from srun, sattach or other shepherds. A dial is held until its
 * preamble has been read and its step granted. */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "node/agent/internal.h"
#include "wire/dial.h"
#include "wire/socket.h"
#include "wire/tcp.h"
#include "wire/users.h"

/* Anybody who can reach the port can dial, so one more displaces the oldest from there. */
#define REMOTE_DIALS_MAX 1024

typedef struct {
	agent *agent;
	GList place;
	loop_watch *reading; /* owns the socket until the preamble is whole */
	int socket;
	loop_timer *life;
	bool is_remote;
	uint32_t uid; /* unless it is */
	uint8_t preamble[DIAL_PREAMBLE_BYTES];
	size_t filled;
	StepKey key;
} dial;

static void dial_free(void *context)
{
	dial *self = context;
	g_queue_unlink(&self->agent->dials, &self->place);
	if (!self->is_remote)
		users_leave_place(self->uid);
	loop_watch_free(self->reading);
	loop_timer_free(self->life);
	file_close(&self->socket);
	g_free(self);
}

static void offer(dial *self)
{
	const node_step *step = self->socket < 0 ? NULL : steps_find(self->agent, &self->key);
	/* A remote caller is the shepherd's to check, because only that is sure to have the key. */
	if (!step || !steps_take_dial(self->agent, &self->key, self->socket,
				      self->is_remote ? step->uid : self->uid))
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

static void make_room(const agent *self)
{
	GList *place = self->dials.length < REMOTE_DIALS_MAX ? NULL : self->dials.head;
	while (place && !((const dial *)place->data)->is_remote)
		place = place->next;
	if (place)
		dial_free(place->data);
}

void dials_accept(void *self, int socket)
{
	agent *owner = self;
	struct ucred caller = { .uid = (uid_t)-1 };
	socket_peer(socket, &caller, NULL);
	if (!tcp_is_socket(socket) && !users_take_place(caller.uid, socket))
		return;
	dial *added = g_new(dial, 1);
	*added = (dial){ owner, { .data = added }, .socket = -1, .uid = caller.uid };
	added->is_remote = tcp_is_socket(socket);
	make_room(owner);
	added->reading = loop_watch_new(owner->loop, socket, UV_READABLE, on_readable, added);
	added->life = loop_timer_new(owner->loop, dial_free, added);
	loop_timer_after(added->life, (uint64_t)DIAL_TIMEOUT_S * 1000);
	g_queue_push_tail_link(&owner->dials, &added->place);
}

void dials_retry(agent *self)
{
	for (GList *place = self->dials.head, *next = NULL; place; place = next) {
		next = place->next;
		offer(place->data);
	}
}
