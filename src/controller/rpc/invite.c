/* slipway invite and slipway revoke. Both may be sent twice: a host that has a key keeps it. */
#include "config/changes.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/rpc/rpc.h"
#include "wire/invitation.h"
#include "wire/tcp.h"

#define ENDPOINTS_MAX 8

/* In the order in which to try them. A name comes last: it needs a look-up, but still leads here
 * when the address has changed. */
static GPtrArray *find_endpoints(const controller *self)
{
	const struct network *net = self->network;
	uint16_t unused = 0;
	g_autofree char *named = tcp_split(self->config->network.listen, &unused, NULL);
	g_auto(GStrv) hosts = tcp_is_wildcard(net->host) ? tcp_own_hosts(net->host)
							 : g_strsplit(net->host, " ", 1);
	GPtrArray *endpoints = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; hosts[i] && i < ENDPOINTS_MAX; i++) {
		if (!i || !tcp_is_loopback(hosts[i]))
			g_ptr_array_add(endpoints, tcp_join(hosts[i], net->port));
	}
	if (!tcp_is_numeric(named))
		g_ptr_array_add(endpoints, tcp_join(named, net->port));
	return endpoints;
}

static bool check_asker(const peer *from, GError **error)
{
	return !from->far || fail(error, ERROR_DENIED, "keys are changed on the controller's host");
}

/* Adds the change that makes the host a node, unless it is one of that size already. */
static bool declare_host(const controller *self, const Invite *asked, const char *name,
			 config_lines *changes, GError **error)
{
	const keyring_entry *entry = keyring_find(self->keys, name);
	const node_config *known = config_find_node(self->config, name);
	if (asked->is_login && known)
		return fail(error, ERROR_INVALID,
			    "%s is a node that runs jobs; choose another name", name);
	if (entry && entry->kind == KEY_OF_LOGIN && !asked->is_login)
		return fail(error, ERROR_INVALID,
			    "%s is a login node; add --login for its token, or revoke it first",
			    name);
	g_autofree char *line = g_strdup_printf("NodeName=%s Remote=YES%s", name, asked->sizes);
	return changes_check_name(name, error) &&
	       (asked->is_login || (known && known->remote && !*asked->sizes) ||
		changes_parse(changes, LINE_INVITES, line, error));
}

static char *issue_token(controller *self, const Invite *asked, char *name, GPtrArray *endpoints)
{
	const keyring_entry *entry = keyring_find(self->keys, name);
	if (!entry || entry->kind == KEY_REVOKED)
		entry = keyring_issue(self->keys, name,
				      asked->is_login ? KEY_OF_LOGIN : KEY_OF_NODE);
	Invitation invitation = INVITATION__INIT;
	invitation.node = name;
	invitation.is_login = asked->is_login;
	invitation.endpoints = (char **)endpoints->pdata;
	invitation.n_endpoints = endpoints->len;
	invitation.key = (ProtobufCBinaryData){ sizeof(entry->key), (uint8_t *)entry->key };
	invitation.has_shared = invitation.shared = self->config->sharing.shared;
	return invitation_format(&invitation);
}

static bool is_in_partition(const core *state, const char *name)
{
	FOR_POINTERS (const partition *, each, core_partitions(state)) {
		if (bitset_has(&each->nodes, core_find_node(state, name)->index))
			return true;
	}
	return false;
}

bool invite_hosts(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	const Invite *asked = request->invite;
	if (!check_asker(from, error))
		return false;
	if (!self->network->tls_listener)
		return fail(error, ERROR_INVALID,
			    "the cluster listens for no other host; stop it, and start it with "
			    "'slipway up --listen ADDRESS'");
	g_autoptr(GPtrArray) endpoints = find_endpoints(self);
	if (!endpoints->len)
		return fail(error, ERROR_SYSTEM,
			    "this host has no address at which it could be reached");
	g_autoptr(config_lines) changes = config_lines_new();
	for (size_t i = 0; i < asked->n_names; i++) {
		if (!declare_host(self, asked, asked->names[i], changes, error))
			return false;
	}
	if (!cluster_config_change(self, changes, error))
		return false;
	if (asked->drops_other_keys)
		g_hash_table_remove_all(self->keys);
	g_autoptr(arena) pool = arena_new();
	Tokens answer = { MESSAGE_OF(tokens), .n_tokens = asked->n_names,
			  .tokens = arena_array(pool, char *, asked->n_names),
			  .is_in_partition = true };
	for (size_t i = 0; i < asked->n_names; i++) {
		char *name = asked->names[i];
		answer.tokens[i] = arena_adopt(pool, issue_token(self, asked, name, endpoints));
		answer.is_in_partition &= asked->is_login || is_in_partition(self->core, name);
	}
	cluster_config_keys_changed(self);
	turn_reply(from, MESSAGE(TOKENS, tokens, &answer));
	return true;
}

bool invite_revoke(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	const char *name = request->revoke;
	if (!check_asker(from, error))
		return false;
	if (!keyring_find(self->keys, name))
		return fail(error, ERROR_NODE_NAME, "'%.80s' has never been invited", name);
	keyring_issue(self->keys, name, KEY_REVOKED);
	const node_config *declared = config_find_node(self->config, name);
	if (declared && declared->remote)
		core_node_expelled(self->core, core_find_node(self->core, name));
	cluster_config_keys_changed(self);
	turn_reply(from, MESSAGE_EMPTY(DONE, done));
	return true;
}
