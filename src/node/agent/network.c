#include "node/agent/network.h"

#include <signal.h>
#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "config/folder.h"
#include "wire/invitation.h"
#include "wire/tcp.h"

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
	g_free(net->tls_host);
	net->tls_host = g_strdup(host);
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

static void on_stop_signal(void *context, int number)
{
	uv_stop(context);
}

bool network_run_login(agent *self, const char *name, GError **error)
{
	g_autofree char *config_path = folder_config(self->dir);
	g_autofree char *lock_path = folder_lock(self->dir, name);
	if (!(self->config = config_load(config_path, error)) ||
	    (self->lock = file_lock(lock_path, false, error)) < 0)
		return false;
	loop_signal *terminate = loop_signal_new(self->loop, SIGTERM, on_stop_signal, self->loop);
	loop_signal *interrupt = loop_signal_new(self->loop, SIGINT, on_stop_signal, self->loop);
	log_info("agent of the login node %s started", name);
	controller_link_start(self);
	uv_run(self->loop, UV_RUN_DEFAULT);
	loop_signal_free(terminate);
	loop_signal_free(interrupt);
	log_info("agent stopped");
	return !self->fatal || fail(error, ERROR_INVALID, "%s", self->fatal->message);
}
