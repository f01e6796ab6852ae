/* The agent on a cluster of several hosts: its invitation, the port at which it takes dials over
 * TLS, the config that the controller sends, and the relay for the host's commands. */
#include "node/agent/internal.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "config/folder.h"
#include "wire/frame.h"
#include "wire/invitation.h"
#include "wire/socket.h"
#include "wire/tcp.h"
#include "wire/users.h"

/* Commands on a joined host talk to the agent as if it were the controller. Each gets a link of its
 * own to the real one, on which the agent first vouches for its user; so one that stalls or floods
 * holds up no other, and the agent needs to know none of the requests. */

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
	Vouch vouch = { MESSAGE_OF(vouch), .uid = user.uid, .gid = user.gid };
	g_autoptr(GArray) groups = users_peer_groups(socket);
	vouch.groups = (uint32_t *)groups->data;
	vouch.n_groups = groups->len;
	relay_count++;
	message_set(&vouch, used_percent, MAX(used_percent(), users_percent(users_find(user.uid))));
	relay *added = NEW(relay, self->loop, socket, user.uid);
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

/* The invitation, the TLS port, and the config. */

#define INSTANCE_BYTES 8

/* A step that is starting has been told the last agent's port, so this one takes the same. */
static int listen_for_dials(agent *self, const char *host, GError **error)
{
	struct network *net = self->network;
	g_autofree char *path = g_build_filename(self->run_dir, "port", NULL);
	g_autoptr(GString) text = file_read(path, KIB, NULL);
	uint32_t fixed = net->invitation ? self->config->network.agent_port : 0;
	uint32_t last = 0;
	int socket = !fixed && text && number_parse_u32(text->str, 1, UINT16_MAX, &last)
			     ? tcp_listen(host, (uint16_t)last, NULL)
			     : -1;
	if (socket < 0 && (socket = tcp_listen(host, (uint16_t)fixed, error)) < 0)
		return -1;
	uint16_t port = 0;
	g_free(tcp_local_host(socket, &port));
	message_set(&net->location, port, port);
	g_autofree char *number = g_strdup_printf("%u", port);
	g_file_set_contents_full(path, number, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
	return socket;
}

bool network_listen(agent *self, const char *host, GError **error)
{
	struct network *net = self->network;
	if (net->tls_listener && !strcmp(host, net->tls_host))
		return true;
	g_clear_pointer(&net->tls_listener, listener_free);
	int socket = listen_for_dials(self, host, error);
	if (socket < 0)
		return false;
	net->tls_listener = listener_new(self->loop, socket, dials_accept, self);
	text_replace(&net->tls_host, host);
	return true;
}

static bool listen_beside_controller(agent *self, GError **error)
{
	const char *listen = self->config->network.listen;
	uint16_t port = 0;
	g_autofree char *name = tcp_split(listen ? listen : "127.0.0.1", &port, error);
	g_auto(GStrv) hosts = name ? tcp_resolve(name, error) : NULL;
	return hosts && tls_load(error) && network_listen(self, hosts[0], error);
}

bool network_prepare(agent *self, GError **error)
{
	struct network *net = self->network = g_new(struct network, 1);
	*net = (struct network){ arena_new(), .location = NODE_LOCATION__INIT };
	net->location.machine = tcp_machine();
	if (!folder_is_joined(self->dir))
		return !network_uses_tls(&self->config->network) ||
		       listen_beside_controller(self, error);
	g_autofree char *path = folder_token(self->dir);
	net->instance = text_random_hex(INSTANCE_BYTES);
	net->invitation = invitation_load(path, net->pool, error);
	return net->invitation && tls_load(error) && relay_start(self, error);
}

void network_take_welcome(agent *self, const Welcome *welcome)
{
	self->has_old_controller = !welcome->takes_node_faults;
	g_autofree char *path = folder_config(self->dir);
	g_autoptr(GString) old = file_read(path, CONFIG_MAX_BYTES, NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *text = sharing_config_of_host(self->dir, welcome->config, &error);
	if (old && text && !strcmp(old->str, text))
		return;
	if (!text || !folder_write(path, text, &error))
		log_error("cannot keep the controller's config: %s", error->message);
	else
		agent_reload(self);
}

bool network_is_login(const char *dir)
{
	g_autoptr(arena) pool = arena_new();
	g_autofree char *path = folder_token(dir);
	const Invitation *invitation = invitation_load(path, pool, NULL);
	return invitation && invitation->is_login;
}

bool network_run_login(agent *self, const char *name, GError **error)
{
	g_autofree char *config_path = folder_config(self->dir);
	g_autofree char *lock_path = folder_lock(self->dir, name);
	if (!(self->config = config_load(config_path, error)) ||
	    (self->lock = file_lock(lock_path, false, error)) < 0)
		return false;
	loop_stop_on_signals(self->loop);
	log_info("agent of the login node %s started", name);
	controller_link_start(self);
	uv_run(self->loop, UV_RUN_DEFAULT);
	log_info("agent stopped");
	return !self->fatal || fail(error, ERROR_INVALID, "%s", self->fatal->message);
}
