/* scontrol create, update and delete, for nodes and partitions. A drain is in the node's own
 * record. All else becomes lines of config/changes.h. */

#include "base/duration.h"
#include "base/hostlist.h"
#include "config/changes.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/rpc/rpc.h"

static GPtrArray *find_nodes(const controller *self, const char *nodelist, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	if (!g_ascii_strcasecmp(nodelist, "ALL")) {
		FOR_POINTERS (const node_config *, each, self->config->nodes)
			g_ptr_array_add(found, core_find_node(self->core, each->name));
		return g_steal_pointer(&found);
	}
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, error);
	for (guint i = 0; names && i < names->len; i++) {
		const char *name = names->pdata[i];
		g_ptr_array_add(found, core_find_node(self->core, name));
		if (!found->pdata[i])
			return fail_null(error, ERROR_NODE_NAME, "there is no node '%s'", name);
	}
	return names ? g_steal_pointer(&found) : NULL;
}

G_GNUC_PRINTF(4, 5)
static bool add_change(config_lines *changes, line_verb verb, GError **error, const char *format,
		       ...)
{
	g_autofree char *line = FORMATTED(format);
	return changes_parse(changes, verb, line, error);
}

static bool check_value(const char *text, GError **error)
{
	return !text || !strchr(text, '"') ||
	       fail(error, ERROR_INVALID, "a value cannot hold '\"'");
}

static bool answer(peer *from, const Message *request)
{
	replies_send(from, request, MESSAGE_EMPTY(DONE, done));
	return true;
}

bool update_cluster_nodes(peer *from, Message *request, GError **error)
{
	const UpdateNodes *asked = request->update_nodes;
	controller *self = from->controller;
	g_autoptr(GPtrArray) chosen = find_nodes(self, asked->nodelist, error);
	if (!chosen || !check_value(asked->features, error))
		return false;
	bool new_reason = asked->same_state && asked->reason;
	if ((asked->drain || asked->down || new_reason) && (!asked->reason || !*asked->reason))
		return fail(error, ERROR_INVALID, "a node is drained with a reason");
	bool resumes = !asked->drain && !asked->down && !asked->same_state;
	g_autoptr(config_lines) changes = config_lines_new();
	FOR_POINTERS (const node *, each, chosen) {
		if (resumes && each->fault && !each->drain)
			return fail(error, ERROR_NODE_STATE,
				    "node %s returns by itself when it can launch: %s", each->name,
				    each->fault);
		if (new_reason && !each->drain)
			return fail(error, ERROR_INVALID,
				    "node %s is in service, and so has no reason; add State=DRAIN",
				    each->name);
		if (resumes && config_find_node(self->config, each->name)->drain_reason)
			add_change(changes, LINE_UPDATES, NULL, "NodeName=%s State=IDLE",
				   each->name);
		if (asked->features &&
		    !add_change(changes, LINE_UPDATES, error, "NodeName=%s Features=\"%s\"",
				each->name, asked->features))
			return false;
	}
	if (!cluster_config_change(self, changes, error))
		return false;
	FOR_POINTERS (node *, each, chosen) {
		if (asked->down)
			core_take_down(self->core, each, asked->reason, from->uid);
		else if (!asked->same_state || asked->drain || new_reason)
			core_drain(self->core, each, resumes ? NULL : asked->reason, from->uid);
	}
	return answer(from, request);
}

static const partition_config *find_partition(const controller *self, const char *name,
					      GError **error)
{
	const partition_config *found = config_find_partition(self->config, name);
	if (!found)
		fail(error, ERROR_PARTITION, "there is no partition '%.200s'", name);
	return found;
}

#define ASKED(field) (asked->has_##field ? asked->field : target->field)

static void append_time(GString *line, const char *key, int64_t seconds)
{
	if (seconds > 0)
		g_string_append_printf(line, " %s=%" PRId64 "s", key, seconds);
	else
		g_string_append_printf(line, " %s=%s", key, seconds ? "UNLIMITED" : "NONE");
}

bool update_cluster_partition(peer *from, Message *request, GError **error)
{
	static const char *const states[2][2] = { { "DOWN", "INACTIVE" }, { "UP", "DRAIN" } };
	const UpdatePartition *asked = request->update_partition;
	const partition_config *target = find_partition(from->controller, asked->name, error);
	if (!target || !check_value(asked->nodelist, error))
		return false;
	if (asked->has_is_default && !asked->is_default && target->is_default)
		return fail(error, ERROR_INVALID, "make another partition the default instead");
	if (ASKED(max_nodes) && ASKED(max_nodes) < ASKED(min_nodes))
		return fail(error, ERROR_INVALID, "the limits are out of range");
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "PartitionName=%s", target->name);
	if (asked->has_up || asked->has_closed)
		g_string_append_printf(line, " State=%s", states[!!ASKED(up)][!!ASKED(closed)]);
	if (asked->is_default)
		g_string_append(line, " Default=YES");
	if (asked->has_max_time_s)
		append_time(line, "MaxTime", asked->max_time_s);
	if (asked->has_default_time_s)
		append_time(line, "DefaultTime", asked->default_time_s);
	if (asked->has_min_nodes)
		g_string_append_printf(line, " MinNodes=%u", asked->min_nodes);
	if (asked->has_max_nodes)
		g_string_append_printf(line, " MaxNodes=%u", asked->max_nodes);
	if (asked->nodelist)
		g_string_append_printf(line, " Nodes=\"%s\"", asked->nodelist);
	g_autoptr(config_lines) changes = config_lines_new();
	return changes_parse(changes, LINE_UPDATES, line->str, error) &&
	       cluster_config_change(from->controller, changes, error) && answer(from, request);
}

bool update_cluster_create(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	g_autoptr(config_lines) changes = config_lines_new();
	if (!changes_parse(changes, LINE_CREATES, request->create, error))
		return false;
	FOR_POINTERS (const config_line *, line, changes->lines) {
		const config_pair *subject = config_line_pair(line, 0);
		const char *name = subject->value;
		bool is_node = !strcmp(subject->key, "NodeName");
		const keyring_entry *entry = keyring_find(self->keys, name);
		if (!is_node && config_find_partition(self->config, name))
			return fail(error, ERROR_PARTITION, "there is a partition %s already",
				    name);
		if (is_node && (config_find_node(self->config, name) ||
				(entry && entry->kind == KEY_OF_LOGIN)))
			return fail(error, ERROR_NODE_EXISTS, "there is a node %s already", name);
	}
	return cluster_config_change(self, changes, error) && answer(from, request);
}

bool update_cluster_delete_nodes(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	g_autoptr(GPtrArray) chosen = find_nodes(self, request->delete_nodes, error);
	if (!chosen)
		return false;
	if (!chosen->len)
		return fail(error, ERROR_NODE_NAME, "give a list such as 'n[1-4]'");
	g_autoptr(GHashTable) dynamic = changes_dynamic_nodes(self->config_lines);
	g_autoptr(config_lines) changes = config_lines_new();
	FOR_POINTERS (const node *, each, chosen) {
		const char *name = each->name;
		if (!g_hash_table_contains(dynamic, name))
			return fail(error, ERROR_NODE_STATE,
				    "the config declares %s; remove it there, and reconfigure",
				    name);
		if (each->allocs->len)
			return fail(error, ERROR_NODES_BUSY, "node %s has jobs; drain it first",
				    name);
		add_change(changes, LINE_DELETES, NULL, "NodeName=%s", name);
	}
	if (!cluster_config_change(self, changes, error))
		return false;
	FOR_POINTERS (const config_line *, line, changes->lines) {
		const char *name = config_line_pair(line, 0)->value;
		if (keyring_find(self->keys, name))
			keyring_issue(self->keys, name, KEY_REVOKED);
	}
	cluster_config_keys_changed(self);
	return answer(from, request);
}

bool update_cluster_delete_partition(peer *from, Message *request, GError **error)
{
	controller *self = from->controller;
	const partition_config *target = find_partition(self, request->delete_partition, error);
	if (target && core_find_partition(self->core, target->name)->filters)
		return fail(error, ERROR_PARTITION_IN_USE,
			    "partition %s has jobs; wait for them, move them or cancel them",
			    target->name);
	g_autoptr(config_lines) changes = config_lines_new();
	return target &&
	       add_change(changes, LINE_DELETES, error, "PartitionName=%s", target->name) &&
	       cluster_config_change(self, changes, error) && answer(from, request);
}
