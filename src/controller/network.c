/* Where nodes are, and whether they still answer. */
#include "controller/network.h"

#include "base/log.h"
#include "controller/commit.h"

/* Silence is counted in heartbeats, not by the clock, so a controller that was itself stopped
 * holds that time against nobody. */
#define BEATS_IN_SILENCE 3

static void place_free(void *data)
{
	node_location *place = data;
	g_free(place->machine);
	g_free(place->host);
	g_free(place->own_host);
	g_free(place);
}

static void plan_heartbeat(const controller *self)
{
	uint64_t silence_ms = (uint64_t)network_silence_s(self->config->node_timeout_s) * 1000;
	loop_timer_after(self->network->heartbeat_timer, silence_ms / BEATS_IN_SILENCE);
}

static void beat(controller *self, node *target)
{
	peer *agent = self->agents[target->index].peer;
	node_location *place =
		agent ? g_hash_table_lookup(self->network->places, target->name) : NULL;
	if (!place)
		return;
	if (place->unanswered++ < BEATS_IN_SILENCE) {
		link_send(agent->link, MESSAGE_EMPTY(HEARTBEAT, heartbeat));
		return;
	}
	uint32_t silence_s = network_silence_s(self->config->node_timeout_s);
	log_error("node %s is down: it has been silent for %u s", target->name, silence_s);
	if (restart_hung_agent(self, target))
		core_node_lost(self->core, target);
	else
		core_node_silent(self->core, target, silence_s * SECOND_US);
	g_clear_pointer(&agent->link, link_abort);
	peer_close(agent);
}

static void on_heartbeat_due(void *context)
{
	controller *self = context;
	turn_update_time(self);
	const GPtrArray *nodes = core_nodes(self->core);
	for (guint i = 0; i < nodes->len; i++)
		beat(self, nodes->pdata[i]);
	plan_heartbeat(self);
}

void network_beat_now(const controller *self)
{
	for (guint i = 0; i < self->agent_slots; i++) {
		if (self->agents[i].peer)
			link_send(self->agents[i].peer->link, MESSAGE_EMPTY(HEARTBEAT, heartbeat));
	}
}

bool network_heartbeat(peer *from, Message *request, GError **error)
{
	node_location *place =
		g_hash_table_lookup(from->controller->network->places, from->node->name);
	if (place)
		place->unanswered = 0;
	return true;
}

bool network_start(controller *self, GError **error)
{
	self->network = g_new0(struct network, 1);
	self->network->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, place_free);
	self->network->heartbeat_timer = loop_timer_new(self->loop, on_heartbeat_due, self);
	plan_heartbeat(self);
	return !self->config->network.listen || tls_listener_open(self, error);
}

void network_follow_config(controller *self, const config *former)
{
	g_clear_pointer(&self->network->welcome, g_free);
	if (self->config->node_timeout_s != former->node_timeout_s)
		plan_heartbeat(self);
}

bool network_admit_agent(peer *from, const Register *said, GError **error)
{
	controller *self = from->controller;
	const struct far_end *far = from->far;
	if (far && (far->relayed || strcmp(far->name, said->node)))
		return fail(error, ERROR_DENIED, "this link may not speak for node %s", said->node);
	if (config_find_node(self->config, said->node)->remote != (far != NULL))
		return fail(error, ERROR_DENIED, "the config has node %s on %s host", said->node,
			    far ? "the controller's" : "another");
	node_location *place = NEW(
		node_location, g_strdup(said->location->machine), g_strdup(far ? far->host : NULL),
		g_strdup(far ? far->own_host : NULL), (uint16_t)said->location->port);
	g_hash_table_insert(self->network->places, g_strdup(said->node), place);
	return true;
}

bool network_nodes_are_up(const peer *who)
{
	const controller *self = who->controller;
	if (who->far) {
		const node *own = core_find_node(self->core, who->far->name);
		return !own || self->agents[own->index].peer;
	}
	for (guint i = 0; i < self->agent_slots; i++) {
		if (!self->agents[i].peer && self->agents[i].is_local)
			return false;
	}
	return true;
}
