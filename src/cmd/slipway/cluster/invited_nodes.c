#include "cmd/slipway/cluster/invited_nodes.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"
#include "wire/invitation.h"
#include "wire/tcp.h"

#define ANSWER_TIMEOUT_US (60 * SECOND_US)
#define ENDPOINTS_MAX 8

/* A name comes last: it needs a look-up, but still leads here when the address has changed. */
GStrv invited_nodes_endpoints(const char *dir, const config *settings, GError **error)
{
	g_autofree char *path = folder_address(dir);
	g_autoptr(GString) text = file_read(path, KIB, error);
	uint16_t port = 0;
	uint16_t unused = 0;
	g_autofree char *bound = text ? tcp_split(g_strchomp(text->str), &port, error) : NULL;
	g_autofree char *named = bound ? tcp_split(settings->network.listen, &unused, error) : NULL;
	if (!named)
		return NULL;
	bool is_wildcard = tcp_is_wildcard(bound);
	g_auto(GStrv) hosts = is_wildcard ? tcp_own_hosts(bound) : g_strsplit(bound, " ", 1);
	GPtrArray *endpoints = g_ptr_array_new();
	for (size_t i = 0; hosts[i] && i < ENDPOINTS_MAX; i++) {
		if (!i || !tcp_is_loopback(hosts[i]))
			g_ptr_array_add(endpoints, tcp_join(hosts[i], port));
	}
	if (!tcp_is_numeric(named))
		g_ptr_array_add(endpoints, tcp_join(named, port));
	if (!endpoints->len) {
		g_ptr_array_unref(endpoints);
		fail(error, ERROR_SYSTEM, "this host has no address at which it could be reached");
		return NULL;
	}
	g_ptr_array_add(endpoints, NULL);
	return (GStrv)g_ptr_array_free(endpoints, FALSE);
}

static char *format_token(const keyring_entry *entry, GStrv endpoints, bool shared)
{
	Invitation invitation = INVITATION__INIT;
	invitation.node = entry->name;
	invitation.is_login = entry->kind == KEY_OF_LOGIN;
	invitation.endpoints = endpoints;
	invitation.n_endpoints = g_strv_length(endpoints);
	invitation.key = (ProtobufCBinaryData){ sizeof(entry->key), (uint8_t *)entry->key };
	invitation.has_shared = invitation.shared = shared;
	return invitation_format(&invitation);
}

char *invited_nodes_token(const keyring_entry *entry, GStrv endpoints)
{
	return format_token(entry, endpoints, false);
}

static int lock_controllers_folder(const char *dir, GError **error)
{
	if (!state_folder_check_owner(dir, error))
		return -1;
	if (!state_folder_exists(dir))
		fail(error, ERROR_INVALID,
		     "there is no cluster in %s; 'slipway up --listen ADDRESS' starts one", dir);
	else if (folder_is_joined(dir))
		fail(error, ERROR_INVALID,
		     "%s has only joined a cluster; do this on its first host", dir);
	else
		return state_folder_lock(dir, TIME_NEVER, error);
	return -1;
}

/* A controller that is not running reads the keys and the config when it starts. */
static bool tell(const char *dir, const config *settings, const Message *request, GError **error)
{
	g_autoptr(daemons) set = daemons_new(dir, settings);
	set->without_agents = true;
	if (!settings->network.listen || !daemons_pid(set, 0))
		return true;
	auto_close int link =
		daemons_ask(set, request, g_get_monotonic_time() + ANSWER_TIMEOUT_US, error);
	return link >= 0;
}

static bool tell_of_keys(const char *dir, const config *settings, GError **error)
{
	return tell(dir, settings, MESSAGE_EMPTY(RELOAD_KEYS, reload_keys), error);
}

static bool is_in_partition(const config *settings, const node_config *node)
{
	for (guint i = 0; i < settings->partitions->len; i++) {
		const GArray *places = ((partition_config *)settings->partitions->pdata[i])->nodes;
		for (guint k = 0; k < places->len; k++) {
			if (settings->nodes->pdata[g_array_index(places, uint32_t, k)] == node)
				return true;
		}
	}
	return false;
}

/* A node that has run on this host so far makes way for the one that joins. */
static bool retire_agent(const char *dir, const node_config *node, GError **error)
{
	if (!node || node->remote)
		return true;
	if (folder_has_steps(dir, node->name))
		return fail(
			error, ERROR_NODES_BUSY,
			"node %s is on this host, and has jobs; wait for them, or choose another "
			"name",
			node->name);
	g_autoptr(daemons) agent = daemons_of_agent(dir, node->name);
	return daemons_stop(agent, STOP_ALL, true, g_get_monotonic_time() + ANSWER_TIMEOUT_US,
			    error);
}

static bool declare_node(const char *dir, saved_options *kept, const config *before,
			 const char *name, const saved_options *given, GError **error)
{
	if (!saved_options_invite(kept, name, given))
		return true;
	g_autoptr(config) settings = saved_options_config(kept, error);
	if (!settings || !retire_agent(dir, config_find_node(before, name), error) ||
	    !saved_options_save(kept, dir, error))
		return false;
	if (!is_in_partition(settings, config_find_node(settings, name)))
		report_warning("no partition has node %s, so it will get no jobs", name);
	return tell(dir, settings, MESSAGE_EMPTY(RECONFIGURE, reconfigure), error);
}

static bool check_invitable(const config *settings, const keyring *keys, const char *name,
			    key_kind kind, GError **error)
{
	const keyring_entry *entry = keyring_find(keys, name);
	if (!settings->network.listen)
		return fail(error, ERROR_INVALID,
			    "the cluster listens for no other host; stop it, and start it with "
			    "'slipway up --listen ADDRESS'");
	if (kind == KEY_OF_LOGIN && config_find_node(settings, name))
		return fail(error, ERROR_INVALID,
			    "%s is a node that runs jobs; choose another name", name);
	if (entry && entry->kind == KEY_OF_LOGIN && kind != KEY_OF_LOGIN)
		return fail(error, ERROR_INVALID,
			    "%s is a login node; add --login for its token, or revoke it first",
			    name);
	return config_check_name(name, error) &&
	       (g_ascii_strcasecmp(name, "DEFAULT") ||
		fail(error, ERROR_INVALID, "'%s' is a reserved word; choose another name", name));
}

char *invited_nodes_add(const char *dir, const char *name, key_kind kind,
			const saved_options *given, GError **error)
{
	auto_close int lock = lock_controllers_folder(dir, error);
	g_autoptr(saved_options) kept = lock < 0 ? NULL : saved_options_load(dir, error);
	g_autoptr(config) settings = kept ? saved_options_config(kept, error) : NULL;
	g_autoptr(keyring) keys = settings ? keyring_load(dir, error) : NULL;
	if (!keys || !check_invitable(settings, keys, name, kind, error))
		return NULL;
	const keyring_entry *entry = keyring_find(keys, name);
	if (!entry || entry->kind == KEY_REVOKED)
		entry = keyring_issue(keys, name, kind);
	/* The key comes first, because a controller keeps its port only once a token is out. */
	if (!keyring_save(keys, dir, error) ||
	    (kind == KEY_OF_NODE && !declare_node(dir, kept, settings, name, given, error)) ||
	    !tell_of_keys(dir, settings, error))
		return NULL;
	g_auto(GStrv) endpoints = invited_nodes_endpoints(dir, settings, error);
	if (!endpoints)
		return NULL;
	uint16_t port = 0;
	g_autofree char *first = tcp_split(*endpoints, &port, NULL);
	if (first && tcp_is_loopback(first))
		report_warning("the cluster listens on %s, which no other host can reach", first);
	return format_token(entry, endpoints, settings->sharing.shared);
}

bool invited_nodes_revoke(const char *dir, const char *name, GError **error)
{
	auto_close int lock = lock_controllers_folder(dir, error);
	g_autofree char *path = folder_config(dir);
	g_autoptr(config) settings = lock < 0 ? NULL : config_load(path, error);
	g_autoptr(keyring) keys = settings ? keyring_load(dir, error) : NULL;
	if (!keys)
		return false;
	if (!keyring_find(keys, name))
		return fail(error, ERROR_NODE_NAME, "'%.80s' has never been invited", name);
	keyring_issue(keys, name, KEY_REVOKED);
	return keyring_save(keys, dir, error) && tell_of_keys(dir, settings, error);
}
