/* The listener for joined hosts. A connection is in its handshake until it has shown a key and said
 * what it is; only then is it a peer, whose requests count. */
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/changes.h"
#include "config/folder.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "wire/frame.h"
#include "wire/tcp.h"

#define USUAL_PORT 7817
#define HANDSHAKES_MAX 1024 /* one more displaces the oldest */
#define HANDSHAKE_S 10
/* Anybody who can reach the port can be refused, and must not fill the disk by it. */
#define REFUSALS_LOGGED 100
#define REFUSALS_PERIOD_US (60 * SECOND_US)

G_STATIC_ASSERT(KEYRING_KEY_BYTES == TLS_KEY_BYTES);

typedef struct {
	controller *controller;
	GList place;
	wire_link *link;
	struct far_end *far;
} handshake;

static void far_end_free(struct far_end *far)
{
	g_free(far->name);
	g_free(far->host);
	g_free(far->own_host);
	g_free(far->instance);
	explicit_bzero(far->key, sizeof(far->key));
	g_free(far);
}

static void handshake_free(handshake *self)
{
	g_queue_unlink(&self->controller->network->handshakes, &self->place);
	link_close(self->link);
	g_clear_pointer(&self->far, far_end_free);
	g_free(self);
}

static void log_refusal(const handshake *who, const GError *why)
{
	struct network *net = who->controller->network;
	int64_t now_us = g_get_monotonic_time();
	if (now_us - net->refusals_since_us > REFUSALS_PERIOD_US) {
		net->refusals_since_us = now_us;
		net->refusals = 0;
	}
	g_autofree char *reason = text_printable(why->message);
	if (++net->refusals <= REFUSALS_LOGGED)
		log_error("refused a link from %s: %s%s", who->far->host, reason,
			  net->refusals < REFUSALS_LOGGED ? ""
							  : "; no more are logged this minute");
}

static const keyring_entry *find_entry(const controller *self, const char *name, GError **error)
{
	const keyring_entry *entry = keyring_find(self->keys, name);
	if (!entry)
		fail(error, ERROR_DENIED, "'%s' has not been invited", name);
	else if (entry->kind == KEY_REVOKED)
		fail(error, ERROR_DENIED, "the key of '%s' has been revoked", name);
	return entry && entry->kind != KEY_REVOKED ? entry : NULL;
}

static bool still_has_key(const controller *self, const struct far_end *far, GError **error)
{
	const keyring_entry *entry = find_entry(self, far->name, error);
	return entry && (!memcmp(entry->key, far->key, sizeof(far->key)) ||
			 fail(error, ERROR_DENIED, "the key of '%s' has been revoked", far->name));
}

static bool find_key(void *context, const char *name, uint8_t key[TLS_KEY_BYTES], GError **error)
{
	handshake *self = context;
	const keyring_entry *entry = find_entry(self->controller, name, error);
	if (!entry)
		return false;
	text_replace(&self->far->name, name);
	memcpy(self->far->key, entry->key, TLS_KEY_BYTES);
	memcpy(key, entry->key, TLS_KEY_BYTES);
	return true;
}

static void send_failure(wire_link *link, const GError *why)
{
	Failure failure = failure_from_error(why);
	link_send(link, MESSAGE(FAILURE, failure, &failure));
}

GBytes *tls_listener_welcome(const controller *self)
{
	struct network *net = self->network;
	if (!net->tls_listener)
		return NULL;
	if (!net->welcome)
		net->welcome = changes_format_for_hosts(self->config_lines);
	Welcome welcome = { MESSAGE_OF(welcome), .config = net->welcome, .now_us = clock_now_us(),
			    PRESENT(takes_node_faults, true) };
	return frame_encode(MESSAGE(WELCOME, welcome, &welcome));
}

static peer *admit(handshake *who, uint32_t uid, uint32_t gid)
{
	peer *added = peer_adopt(who->controller, g_steal_pointer(&who->link), uid, gid);
	added->far = g_steal_pointer(&who->far);
	added->use->connections++;
	return added;
}

/* Two hosts with one token would otherwise take the node from each other for ever. */
static void displace(peer *old, const struct far_end *far)
{
	g_autoptr(GError) why = NULL;
	if (strcmp(old->far->instance, far->instance)) {
		fail(&why, ERROR_DENIED, "another agent has joined as %s, from %s", far->name,
		     far->host);
		send_failure(old->link, why);
	}
	peer_drop(old);
}

static bool greet_agent(handshake *who, const Hello *hello, GError **error)
{
	controller *self = who->controller;
	struct far_end *far = who->far;
	if (self->config->sharing.shared && hello->uid != 0)
		return fail(error, ERROR_DENIED,
			    "this cluster is shared, so only root can join it");
	if (!self->config->sharing.shared && hello->uid != getuid())
		return fail(
			error, ERROR_DENIED,
			"this cluster serves uid %u alone, and %s joins as uid %u; a user needs "
			"the same uid on every host",
			getuid(), far->name, hello->uid);
	g_autoptr(GBytes) welcome = tls_listener_welcome(self);
	link_send_frame(who->link, welcome);
	if (!hello->instance)
		return true;
	far->instance = g_strdup(hello->instance);
	peer *old = g_hash_table_lookup(self->network->agents, far->name);
	if (old)
		displace(old, far);
	log_info("%s has connected from %s", far->name, far->host);
	peer *agent = admit(who, getuid(), getgid());
	agent->role = ROLE_HOST;
	g_hash_table_insert(self->network->agents, far->name, agent);
	return true;
}

static bool greet(handshake *who, const Message *message, GError **error)
{
	if (!still_has_key(who->controller, who->far, error))
		return false;
	if (message->body_case == MESSAGE__BODY_HELLO)
		return greet_agent(who, message->hello, error);
	if (message->body_case != MESSAGE__BODY_VOUCH)
		return fail(error, ERROR_PROTOCOL, "'%s' may not begin a link",
			    message_kind(message));
	who->far->relayed = true;
	link_send(who->link, MESSAGE_EMPTY(DONE, done));
	const Vouch *vouch = message->vouch;
	peer *command = admit(who, vouch->uid, vouch->gid);
	command->relay_percent = vouch->used_percent;
	if (who->controller->config->sharing.shared)
		command->groups = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(uint32_t)),
						      vouch->groups, (guint)vouch->n_groups);
	return true;
}

static void on_first_message(void *context, Message *message)
{
	handshake *who = context;
	g_autoptr(GError) error = NULL;
	turn_update_time(who->controller);
	if (!greet(who, message, &error)) {
		log_refusal(who, error);
		send_failure(who->link, error);
	}
	handshake_free(who);
}

static void on_broken(void *context, const GError *why)
{
	if (why->code != ERROR_UNREACHABLE)
		log_refusal(context, why);
	handshake_free(context);
}

static void on_connection(void *context, int socket)
{
	static const link_handlers handlers = { on_first_message, on_broken };
	controller *self = context;
	GQueue *handshakes = &self->network->handshakes;
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	/* Whoever can reach the port must not take the descriptors that commands need. */
	if (handshakes->length >= CLAMP(files.rlim_cur / 16, 1, HANDSHAKES_MAX))
		handshake_free(g_queue_peek_head(handshakes));
	handshake *added = g_new(handshake, 1);
	*added = (handshake){ self, { .data = added }, .far = g_new0(struct far_end, 1) };
	added->far->host = tcp_peer_host(socket);
	added->far->own_host = tcp_local_host(socket, NULL);
	/* Twice as long, so that the heartbeats are what finds an agent silent. */
	link_security security = { tls_answer(find_key, added, NULL), NULL, HANDSHAKE_S,
				   2 * network_silence_s(self->config->node_timeout_s) };
	added->link = link_open_secure(self->loop, socket, &security, &handlers, added);
	g_queue_push_tail_link(handshakes, &added->place);
}

/* Tokens hold the port, so one that was chosen here is kept for as long as any is out. */
static int listen_for_hosts(const controller *self, const char *host, uint16_t port, GError **error)
{
	g_autofree char *path = folder_address(self->dir);
	g_autoptr(GString) last = file_read(path, KIB, NULL);
	if (!port && last && g_hash_table_size(self->keys))
		g_free(tcp_split(g_strchomp(last->str), &port, NULL));
	int socket = port ? -1 : tcp_listen(host, USUAL_PORT, NULL);
	auto_close int tls_listener = socket >= 0 ? socket : tcp_listen(host, port, error);
	if (tls_listener < 0)
		return -1;
	g_autofree char *bound = tcp_local_host(tls_listener, &self->network->port);
	g_autofree char *endpoint = tcp_join(bound, self->network->port);
	g_autofree char *line = g_strconcat(endpoint, "\n", NULL);
	if (!folder_write(path, line, error))
		return -1;
	log_info("listening on %s", endpoint);
	return file_steal(&tls_listener);
}

bool tls_listener_open(controller *self, GError **error)
{
	struct network *net = self->network;
	uint16_t port = 0;
	g_autofree char *name = tcp_split(self->config->network.listen, &port, error);
	g_auto(GStrv) hosts = name ? tcp_resolve(name, error) : NULL;
	if (!hosts || !tls_load(error))
		return false;
	int socket = listen_for_hosts(self, hosts[0], port, error);
	if (socket < 0)
		return false;
	net->host = g_strdup(hosts[0]);
	net->agents = g_hash_table_new(g_str_hash, g_str_equal);
	net->tls_listener = listener_new(self->loop, socket, on_connection, self);
	return true;
}

void tls_listener_drop_revoked(controller *self)
{
	FOR_VALUES (peer *, each, self->peers) {
		g_autoptr(GError) why = NULL;
		if (!each->far || still_has_key(self, each->far, &why))
			continue;
		log_error("closed a link from %s: %s", each->far->host, why->message);
		each->far->departed = true;
		peer_dismiss(each, why);
	}
}

bool tls_listener_departed(peer *from, Message *request, GError **error)
{
	if (from->far)
		from->far->departed = true;
	return true;
}

bool tls_listener_awaits_return(peer *who)
{
	if (!who->far || !who->far->relayed || who->far->departed)
		return false;
	const controller *self = who->controller;
	job *leader = who->owns_job ? core_find_job(self->core, who->watched_job, NULL) : NULL;
	const GPtrArray *watchers = client_events_watchers(self, who->watched_job);
	for (guint i = 0; leader && i < watchers->len; i++) {
		const peer *other = watchers->pdata[i];
		if (other != who && other->owns_job)
			return true; /* it is back already */
	}
	if (leader)
		core_client_away(self->core, leader);
	return true;
}

void tls_listener_peer_closed(peer *who)
{
	if (who->far && who->far->instance)
		g_hash_table_remove(who->controller->network->agents, who->far->name);
	g_clear_pointer(&who->far, far_end_free);
}
