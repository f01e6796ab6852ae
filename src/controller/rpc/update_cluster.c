/* Changes to nodes and partitions. A drain is stored; the rest lasts until the config is read
 * again, and so is made in the config as well as in the core. */
#include <string.h>

#include "base/duration.h"
#include "base/hostlist.h"
#include "controller/commit.h"
#include "controller/replies.h"
#include "controller/restore.h"
#include "controller/rpc/rpc.h"

static bool find_nodes(const core *state, const char *nodelist, bitset *found, GError **error)
{
	if (!g_ascii_strcasecmp(nodelist, "ALL") && !core_find_node(state, nodelist)) {
		bitset_add_range(found, 0, core_nodes(state)->len);
		return true;
	}
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, error);
	for (guint i = 0; names && i < names->len; i++) {
		const node *each = core_find_node(state, names->pdata[i]);
		if (!each)
			return fail(error, ERROR_NODE_NAME, "there is no node '%s'",
				    (const char *)names->pdata[i]);
		bitset_add(found, each->index);
	}
	return names != NULL;
}

static void update_node(peer *from, node *target, const UpdateNodes *asked)
{
	controller *self = from->controller;
	if (asked->features) {
		node_config *declared = self->config->nodes->pdata[target->index];
		g_strfreev(declared->features);
		declared->features = g_strsplit(asked->features, ",", -1);
		core_set_features(self->core, target, declared->features);
	}
	if (asked->down)
		core_take_down(self->core, target, asked->reason, from->uid);
	else if (asked->drain || (asked->same_state && asked->reason))
		core_drain(self->core, target, asked->reason, from->uid);
	else if (!asked->same_state)
		core_drain(self->core, target, NULL, from->uid);
}

bool update_cluster_nodes(peer *from, Message *request, GError **error)
{
	const UpdateNodes *asked = request->update_nodes;
	const core *state = from->controller->core;
	const GPtrArray *nodes = core_nodes(state);
	g_auto(bitset) chosen = { 0 };
	if (!find_nodes(state, asked->nodelist, &chosen, error))
		return false;
	bool new_reason = asked->same_state && asked->reason;
	if ((asked->drain || asked->down || new_reason) && (!asked->reason || !*asked->reason))
		return fail(error, ERROR_INVALID, "a node is drained with a reason");
	bool resumes = !asked->drain && !asked->down && !asked->same_state;
	for (int at = -1; (at = bitset_next(&chosen, at + 1)) >= 0;) {
		const node *each = nodes->pdata[at];
		if (resumes && each->fault && !each->drain)
			return fail(error, ERROR_NODE_STATE,
				    "node %s returns by itself when it can launch: %s", each->name,
				    each->fault);
		if (new_reason && !each->drain)
			return fail(error, ERROR_INVALID,
				    "node %s is in service, and so has no reason; add State=DRAIN",
				    each->name);
	}
	for (int at = -1; (at = bitset_next(&chosen, at + 1)) >= 0;)
		update_node(from, nodes->pdata[at], asked);
	replies_send(from, request, MESSAGE_EMPTY(DONE, done));
	return true;
}

static partition_config *find_partition(const config *settings, const char *name, GError **error)
{
	for (guint i = 0; i < settings->partitions->len; i++) {
		partition_config *each = settings->partitions->pdata[i];
		if (!strcmp(each->name, name))
			return each;
	}
	fail(error, ERROR_PARTITION, "there is no partition '%s'", name);
	return NULL;
}

#define TAKE(field) (next.field = asked->has_##field ? asked->field : next.field)

bool update_cluster_partition(peer *from, Message *request, GError **error)
{
	const UpdatePartition *asked = request->update_partition;
	controller *self = from->controller;
	partition_config *target = find_partition(self->config, asked->name, error);
	g_auto(bitset) nodes = { 0 };
	if (!target || (asked->nodelist && !find_nodes(self->core, asked->nodelist, &nodes, error)))
		return false;
	if (asked->has_is_default && !asked->is_default && target->is_default)
		return fail(error, ERROR_INVALID, "make another partition the default instead");
	partition_config next = *target;
	TAKE(up), TAKE(closed), TAKE(min_nodes), TAKE(max_nodes);
	TAKE(max_time_s), TAKE(default_time_s);
	if (next.max_time_s == 0 || MAX(next.max_time_s, next.default_time_s) > DURATION_MAX_S ||
	    (next.max_nodes && next.max_nodes < next.min_nodes))
		return fail(error, ERROR_INVALID, "the limits are out of range");
	if (next.max_time_s > 0 &&
	    (next.default_time_s < 0 || next.default_time_s > next.max_time_s))
		next.default_time_s = 0;
	*target = next;
	if (asked->nodelist)
		g_array_set_size(target->nodes, 0);
	for (int at = -1; (at = bitset_next(&nodes, at + 1)) >= 0;)
		g_array_append_val(target->nodes, at);
	for (guint i = 0; asked->is_default && i < self->config->partitions->len; i++) {
		partition_config *each = self->config->partitions->pdata[i];
		each->is_default = each == target;
	}
	restore_partition(self->core, target);
	queue_reconsider(self->core);
	turn_reply(from, MESSAGE_EMPTY(DONE, done));
	return true;
}
