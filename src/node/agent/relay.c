/* Commands on a joined host talk to the agent as if it were the controller. Each gets a link of its
 * own to the real one, on which the agent first vouches for its user; so one that stalls or floods
 * holds up no other, and the agent needs to know none of the requests. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "config/folder.h"
#include "node/agent/network.h"
#include "wire/frame.h"
#include "wire/socket.h"
#include "wire/users.h"

#define BACKLOG_MAX_BYTES MIB

typedef struct {
	uv_loop_t *loop;
	int socket; /* the command's, which is not read until the controller has answered */
	uint32_t uid;
	wire_link *command, *controller;
} relay;

static unsigned relay_count;

/* Each has two descriptors, and all of them together leave half to the node's jobs. */
static unsigned used_percent(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return (unsigned)((uint64_t)relay_count * 100 / MAX(files.rlim_cur / 4, 1));
}

static void pass_on(const relay *self, wire_link *from, wire_link *to, const Message *message)
{
	link_send(to, message);
	if (link_backlog(to) >
	    (users_check_bytes(users_find(self->uid), NULL) ? BACKLOG_MAX_BYTES : 0))
		link_pause(from, true);
}

static void relay_end(relay *self)
{
	link_close(self->command);
	link_close(self->controller);
	users_leave_place(self->uid);
	relay_count--;
	g_free(self);
}

static void on_request(void *context, Message *message)
{
	const relay *self = context;
	if (!users_have_given_up(self->socket, message))
		pass_on(self, self->command, self->controller, message);
}

static void on_command_gone(void *context, const GError *why)
{
	relay *self = context;
	Failure failure = failure_from_error(why);
	/* One that has half closed, and does not read, would otherwise keep its descriptor. */
	if (link_backlog(self->command))
		g_clear_pointer(&self->command, link_abort);
	if (why->code == ERROR_FULL)
		link_send(self->command, MESSAGE(FAILURE, failure, &failure));
	link_send(self->controller, MESSAGE_EMPTY(DEPARTED, departed));
	relay_end(self);
}

static void on_command_drained(void *context)
{
	link_pause(((const relay *)context)->controller, false);
}

static void on_answer(void *context, Message *message)
{
	const relay *self = context;
	pass_on(self, self->controller, self->command, message);
}

static void on_controller_gone(void *context, const GError *why)
{
	relay_end(context);
}

static void on_controller_drained(void *context)
{
	link_pause(((const relay *)context)->command, false);
}

static void on_reached(void *context, wire_link *link, Message *answer, const GError *why)
{
	static const link_handlers command = { on_request, on_command_gone, on_command_drained };
	static const link_handlers controller = { on_answer, on_controller_gone,
						  on_controller_drained };
	relay *self = context;
	self->command = link_open(self->loop, self->socket, &command, self);
	self->controller = link;
	if (link) {
		link_charge(self->command, &users_find(self->uid)->bytes);
		link_charge(link, &users_find(self->uid)->bytes);
		link_hand_over(link, &controller, self);
		return;
	}
	Failure failure = failure_from_error(why);
	link_send(self->command, MESSAGE(FAILURE, failure, &failure));
	relay_end(self);
}

static void on_command(void *context, int socket)
{
	const agent *self = context;
	struct ucred user;
	if (!socket_peer(socket, &user, NULL)) {
		close(socket);
		return;
	}
	if (!users_admit_caller(user.uid, socket))
		return;
	Vouch vouch = VOUCH__INIT;
	vouch.uid = user.uid;
	vouch.gid = user.gid;
	g_autoptr(GArray) groups = users_peer_groups(socket);
	vouch.groups = (uint32_t *)groups->data;
	vouch.n_groups = groups->len;
	relay_count++;
	message_set(&vouch, used_percent, MAX(used_percent(), users_percent(users_find(user.uid))));
	relay *added = g_new(relay, 1);
	*added = (relay){ self->loop, socket, user.uid };
	reach_start(self->loop, self->network->invitation, MESSAGE(VOUCH, vouch, &vouch),
		    network_silence_s(self->config->node_timeout_s), on_reached, added);
}

bool relay_start(agent *self, GError **error)
{
	g_autofree char *path = folder_controller_socket(self->dir, error);
	g_autofree char *address = path ? socket_address_of_path(path) : NULL;
	int socket = address ? users_listen(address, error) : -1;
	if (socket >= 0)
		self->network->relay = listener_new(self->loop, socket, on_command, self);
	return socket >= 0;
}
