/* Orders from the node's agent, and from any agent that takes its place. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/process.h"
#include "node/shepherd/internal.h"
#include "wire/frame.h"
#include "wire/socket.h"

#define MOST_LISTED_PIDS 1000 /* so that they fit in a packet */

typedef struct {
	shepherd *shepherd;
	loop_watch *watch;
} agent_link;

static void agent_link_free(void *data)
{
	agent_link *link = data;
	loop_watch_free(link->watch);
	g_free(link);
}

/* The agent's question goes back with the answer in it, unless the agent is not reading. */
static void answer(const agent_link *link, const Measure *question)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) pids = question->with_pids ? process_descendants(getpid()) : NULL;
	Measure measured = *question;
	measured.usage = usage_so_far(link->shepherd, pool);
	measured.pids = pids ? (uint32_t *)pids->data : NULL;
	measured.n_pids = pids ? MIN(pids->len, MOST_LISTED_PIDS) : 0;
	g_autoptr(GBytes) frame = frame_encode(MESSAGE(MEASURED, measured, &measured));
	ProtobufCBinaryData bytes = message_bytes(frame);
	socket_send_fds(loop_watch_fd(link->watch), bytes.data, bytes.len, NULL, 0);
}

/* After a lost reply the controller sends a signal or a notice again. 0 is no id. */
static bool is_repeat(const Message *order)
{
	static GHashTable *obeyed;
	uint64_t id = 0;
	if (order->body_case == MESSAGE__BODY_SIGNAL_STEP)
		id = order->signal_step->id;
	else if (order->body_case == MESSAGE__BODY_NOTIFY_STEP)
		id = order->notify_step->id;
	if (id && !obeyed)
		obeyed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return id && !g_hash_table_add(obeyed, g_memdup2(&id, sizeof(id)));
}

static void obey(const agent_link *link, const Message *order)
{
	shepherd *self = link->shepherd;
	if (is_repeat(order))
		return;
	if (order->body_case == MESSAGE__BODY_SIGNAL_STEP) {
		tasks_signal(self, (int)order->signal_step->signal, order->signal_step->task_only);
	} else if (order->body_case == MESSAGE__BODY_END_STEP) {
		end_cause cause = order->end_step->cause;
		if (cause == CAUSE_OUT_OF_MEMORY && order->end_step->explanation)
			memory_exceeded(self, order->end_step->explanation);
		else
			shepherd_end(self, cause, cause == CAUSE_CLIENT_LOST ? SIGKILL : SIGTERM,
				     NULL);
	} else if (order->body_case == MESSAGE__BODY_FREEZE) {
		tasks_freeze(self, order->freeze);
	} else if (order->body_case == MESSAGE__BODY_MEASURE) {
		answer(link, order->measure);
	} else if (order->body_case == MESSAGE__BODY_NOTIFY_STEP) {
		output_note(self, "%s", order->notify_step->text);
	}
}

static void on_packet(void *context)
{
	agent_link *link = context;
	uint8_t packet[CONTROL_PACKET_MAX_BYTES];
	int fds[SOCKET_MAX_FDS];
	size_t count = 0;
	ssize_t size =
		socket_receive_fds(loop_watch_fd(link->watch), packet, sizeof(packet), fds, &count);
	if (size < 0 && errno == EAGAIN)
		return;
	if (size <= 0) {
		g_queue_remove(&link->shepherd->agents, link);
		agent_link_free(link);
		return;
	}
	g_autoptr(arena) pool = arena_new();
	const Message *order = frame_decode(pool, packet, (size_t)size, NULL);
	if (order && order->body_case == MESSAGE__BODY_CALLER && count)
		dials_take(link->shepherd, fds[--count]);
	else if (order)
		obey(link, order);
	while (count > 0)
		close(fds[--count]);
}

static void on_agent(void *context, int socket)
{
	agent_link *link = g_new(agent_link, 1);
	link->shepherd = context;
	link->watch = loop_watch_new(link->shepherd->loop, socket, UV_READABLE, on_packet, link);
	g_queue_push_tail(&link->shepherd->agents, link);
}

void control_listen(shepherd *self, int socket)
{
	self->control = listener_new(self->loop, socket, on_agent, self);
}

void control_hang_up(shepherd *self)
{
	g_clear_pointer(&self->control, listener_free);
	g_queue_clear_full(&self->agents, agent_link_free);
}
