/* The config in force is the lines of slipway.conf followed by the run-time changes. Every change,
 * be it a reconfigure, `scontrol create` or an invitation, makes a new list of lines and loads it.
 * If that is valid, the core gets the difference (configure.c), the turn's commit gets the lines,
 * and after that commit the agents that are concerned hear of it. No job is read or written.
 *
 * The store also has a copy of the folder's options and address, so that it alone is a backup. */
#include <unistd.h>

#include "base/text.h"
#include "config/changes.h"
#include "config/folder.h"
#include "config/saved_options.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"

/* The rows of the store's table `cluster`. The first four are also the names of files: two that the
 * folder still has, and two in which 20dd152 kept the keys. */
#define OPTIONS "slipway.options"
#define ADDRESS "address"
#define HOST_KEYS "keys"
#define STEP_SECRET "steps.key"
#define CONFIG "config"
#define CHANGES "changes"

/* NULL if the folder has no such file. */
static char *read_file(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	char *text = NULL;
	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

static const char *stored(GHashTable *texts, const char *name)
{
	const char *text = g_hash_table_lookup(texts, name);
	return text ? text : "";
}

/* Commands start agents by this file, and so it is written before the commit. Where a crash has
 * left it ahead of the store, cluster_config_unpack mends it. */
static bool write_dynamic_nodes(const char *dir, const config_lines *lines, GError **error)
{
	g_autofree char *path = folder_dynamic_nodes(dir);
	g_autofree char *text = changes_format_nodes(lines);
	return (!*text && access(path, F_OK) < 0) || folder_write(path, text, error);
}

static void put_file(const controller *self, store_batch *batch, const char *name)
{
	g_autofree char *text = read_file(self->dir, name);
	store_put_text(batch, name, text ? text : "");
}

static void put_lines(const controller *self, store_batch *batch)
{
	g_autofree char *declared = changes_format_declared(self->config_lines);
	g_autofree char *changes = changes_save(self->config_lines);
	store_put_text(batch, CONFIG, declared);
	store_put_text(batch, CHANGES, changes);
	put_file(self, batch, OPTIONS);
	put_file(self, batch, ADDRESS);
}

static void put_keys(const controller *self, store_batch *batch)
{
	g_autofree char *text = keyring_format(self->keys);
	store_put_text(batch, HOST_KEYS, text);
}

static config_lines *stored_lines(GHashTable *texts, GError **error)
{
	g_autoptr(config_lines) lines = config_lines_new();
	return config_lines_add_text(lines, "the store", stored(texts, CONFIG), error) &&
			       changes_load(lines, stored(texts, CHANGES), error)
		       ? g_steal_pointer(&lines)
		       : NULL;
}

static config_lines *read_declared(const char *dir, GError **error)
{
	g_autofree char *path = folder_config(dir);
	g_autoptr(config_lines) declared = config_lines_new();
	return config_lines_add_file(declared, path, error) ? g_steal_pointer(&declared) : NULL;
}

/* 20dd152 kept an invitation as a line of the options and of slipway.conf. A store that has never
 * had changes takes those in, and any dynamic nodes that an earlier store has left in the folder.
 */
static void take_invitations(config_lines *lines, const config_lines *invitations)
{
	FOR_POINTERS (config_line *, each, invitations->lines) {
		each->verb = LINE_INVITES;
		config_lines_share(lines, each);
	}
}

/* From the store; or, until that has the row, from the file of 20dd152. */
static char *read_secret(const controller *self, GHashTable *texts, const char *name)
{
	char *text = g_hash_table_contains(texts, name) ? NULL : read_file(self->dir, name);
	return text ? text : g_strdup(stored(texts, name));
}

static gboolean same_text(const void *a, const void *b)
{
	return !strcmp(((const config_line *)a)->text, ((const config_line *)b)->text);
}

bool cluster_config_load(controller *self, GError **error)
{
	g_autoptr(GHashTable) texts = store_read_texts(self->store, error);
	g_autoptr(config_lines) lines = texts ? read_declared(self->dir, error) : NULL;
	g_autoptr(saved_options) options = lines ? saved_options_load(self->dir, error) : NULL;
	for (guint i = 0, at = 0; options && i < options->invited->lines->len; i++) {
		if (g_ptr_array_find_with_equal_func(
			    lines->lines, options->invited->lines->pdata[i], same_text, &at))
			g_ptr_array_remove_index(lines->lines, at);
	}
	if (!options || !changes_load(lines, stored(texts, CHANGES), error))
		return false;
	if (!g_hash_table_contains(texts, CHANGES)) {
		take_invitations(lines, options->dynamic);
		take_invitations(lines, options->invited);
	}
	/* A start with another config than the last counts as a reconfigure. */
	g_autofree char *declared = changes_format_declared(lines);
	self->config_lines = strcmp(declared, stored(texts, CONFIG)) ? changes_rebase(lines, lines)
								     : g_steal_pointer(&lines);
	self->step_secret = read_secret(self, texts, STEP_SECRET);
	if (strlen(self->step_secret) != (size_t)2 * KEYRING_KEY_BYTES) {
		g_free(self->step_secret);
		self->step_secret = text_random_hex(KEYRING_KEY_BYTES);
	}
	g_autofree char *keys = read_secret(self, texts, HOST_KEYS);
	return (self->config = config_from_lines(self->config_lines, error)) &&
	       (self->keys = keyring_parse(keys, error));
}

/* What 20dd152 kept in files leaves them only when the store has it on the disk. From then on they
 * do not count, so it does no harm if a crash leaves some for the next start to remove. */
bool cluster_config_save(controller *self, GError **error)
{
	g_autoptr(saved_options) options = saved_options_load(self->dir, error);
	g_autofree char *keys = g_build_filename(self->dir, HOST_KEYS, NULL);
	g_autofree char *secret = g_build_filename(self->dir, STEP_SECRET, NULL);
	if (!options || !write_dynamic_nodes(self->dir, self->config_lines, error))
		return false;
	g_autoptr(store_batch) batch = store_batch_new();
	put_lines(self, batch);
	put_keys(self, batch);
	store_put_text(batch, STEP_SECRET, self->step_secret);
	bool had_invited = options->invited->lines->len;
	if (!had_invited && access(keys, F_OK) < 0 && access(secret, F_OK) < 0)
		return store_commit_unsynced(self->store, batch, error);
	if (!store_commit(self->store, batch, error))
		return false;
	unlink(keys);
	unlink(secret);
	g_autofree char *path = folder_config(self->dir);
	g_autofree char *declared = changes_format_declared(self->config_lines);
	g_ptr_array_set_size(options->invited->lines, 0);
	return !had_invited || (saved_options_save(options, self->dir, error) &&
				folder_write(path, declared, error));
}

bool cluster_config_unpack(const char *dir, store *source, GError **error)
{
	g_autoptr(GHashTable) texts = store_read_texts(source, error);
	g_autoptr(config_lines) lines = texts ? stored_lines(texts, error) : NULL;
	if (!lines || !g_hash_table_contains(texts, CHANGES))
		return lines;
	g_autofree char *options = folder_options(dir);
	g_autofree char *address = folder_address(dir);
	return write_dynamic_nodes(dir, lines, error) &&
	       (access(options, F_OK) == 0 ||
		((!*stored(texts, ADDRESS) ||
		  folder_write(address, stored(texts, ADDRESS), error)) &&
		 folder_write(options, stored(texts, OPTIONS), error)));
}

/* Takes over both, and returns the config that they replace. */
static config *replace(controller *self, config_lines *lines, config *settings)
{
	config *former = self->config;
	config_lines_free(self->config_lines);
	self->config_lines = lines;
	self->config = settings;
	if (settings->purge_job_after_s != former->purge_job_after_s)
		purge_start(self);
	export_follow_config(self);
	network_follow_config(self, former);
	return former;
}

bool cluster_config_revert(controller *self, GError **error)
{
	g_autoptr(GHashTable) texts = store_read_texts(self->store, error);
	g_autoptr(config_lines) lines = texts ? stored_lines(texts, error) : NULL;
	g_autoptr(config) settings = lines ? config_from_lines(lines, error) : NULL;
	keyring *keys = settings ? keyring_parse(stored(texts, HOST_KEYS), error) : NULL;
	if (!keys)
		return false;
	g_hash_table_unref(self->keys);
	self->keys = keys;
	write_dynamic_nodes(self->dir, lines, NULL);
	config_free(replace(self, g_steal_pointer(&lines), g_steal_pointer(&settings)));
	return true;
}

static bool check(const controller *self, const config *settings, GError **error)
{
	const network_config *now = &self->config->network;
	if (g_strcmp0(now->listen, settings->network.listen) ||
	    now->force_tls != settings->network.force_tls)
		return fail(error, ERROR_INVALID,
			    "Listen and ForceTLS change only while the cluster is stopped");
	if (self->config->sharing.shared != settings->sharing.shared)
		return fail(error, ERROR_INVALID,
			    "SharedCluster changes only while the cluster is stopped");
	FOR_POINTERS (const node_config *, each, settings->nodes) {
		if (settings->sharing.shared && !each->remote && geteuid() != 0)
			return fail(
				error, ERROR_INVALID,
				"only root can run a node of a shared cluster; give %s Remote=YES",
				each->name);
	}
	FOR_POINTERS (const node_config *, before, self->config->nodes) {
		const node_config *after = config_find_node(settings, before->name);
		if ((!after || after->remote != before->remote) &&
		    core_find_node(self->core, before->name)->allocs->len)
			return fail(error, ERROR_NODES_BUSY,
				    "node %s has jobs, and would %s; drain it first", before->name,
				    after ? "move to another host" : "leave the cluster");
	}
	return true;
}

/* The agents of nodes that go, or that move to another host, are told to stop. */
static void dismiss_agents(controller *self, const config *settings)
{
	FOR_POINTERS (const node_config *, before, self->config->nodes) {
		const node_config *after = config_find_node(settings, before->name);
		if (after && after->remote == before->remote)
			continue;
		agent_dismiss(self, core_find_node(self->core, before->name));
		if (!after)
			store_drop_node(turn_batch(self), before->name);
	}
}

/* After a reconfigure every agent looks at its host again, since a hook's file or a device may be
 * all that has changed. */
static void tell_agents(controller *self, const config *former, bool tells_all)
{
	g_autoptr(GBytes) welcome = tls_listener_welcome(self);
	FOR_VALUES (peer *, each, self->peers) {
		if (!tells_all && !(each->node && configure_changes_hardware(former, self->config,
									     each->node->name)))
			continue;
		if (each->far && each->far->instance)
			turn_send_frame(each, welcome);
		if (each->node)
			turn_send(each, MESSAGE_EMPTY(RELOAD_CONFIG, reload_config));
	}
}

/* Agents and commands know of no change to a partition, so its own line has to stay valid too. */
static bool check_for_hosts(const config_lines *lines, GError **error)
{
	g_autofree char *text = changes_format_for_hosts(lines);
	g_autoptr(config_lines) theirs = config_lines_new();
	g_autoptr(config) settings = config_from_text(theirs, "the config", text, error);
	return settings;
}

static bool check_partitions(const config *settings, const config_lines *changes, GError **error)
{
	FOR_POINTERS (const config_line *, line, changes->lines) {
		const char *name = config_line_value(line, "PartitionName");
		const char *lacking = name && config_line_value(line, "Nodes")
					      ? config_find_partition(settings, name)->lacking_node
					      : NULL;
		if (lacking)
			return fail(error, ERROR_NODE_NAME, "there is no node '%s'", lacking);
	}
	return true;
}

/* Takes over `next`. With no `changes`, it comes from a reconfigure. */
static bool take(controller *self, config_lines *next, const config_lines *changes, GError **error)
{
	g_autoptr(config_lines) lines = next;
	g_autoptr(config) settings = config_from_lines(lines, error);
	if (!settings || !check(self, settings, error) ||
	    (changes && !check_partitions(settings, changes, error)) ||
	    !check_for_hosts(lines, error) || !write_dynamic_nodes(self->dir, lines, error))
		return false;
	dismiss_agents(self, settings);
	g_autoptr(config) former =
		replace(self, g_steal_pointer(&lines), g_steal_pointer(&settings));
	configure_core(self->core, former, self->config);
	configure_drains(self->core, self->config);
	agents_follow_nodes(self, false);
	put_lines(self, turn_batch(self));
	tell_agents(self, former, !changes);
	return true;
}

bool cluster_config_reread(controller *self, GError **error)
{
	g_autoptr(config_lines) declared = read_declared(self->dir, error);
	return declared && take(self, changes_rebase(self->config_lines, declared), NULL, error);
}

bool cluster_config_change(controller *self, const config_lines *changes, GError **error)
{
	return !changes->lines->len ||
	       take(self, changes_apply(self->config_lines, changes), changes, error);
}

void cluster_config_keys_changed(controller *self)
{
	put_keys(self, turn_batch(self));
	tls_listener_drop_revoked(self);
}
