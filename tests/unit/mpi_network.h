/* Simulated nodes for the wire-up's state machines. Messages are packed, as on a real link, and
 * arrive in an order that a seed decides. */
#pragma once

#include "unit.h"

#include "mpi/effects.h"
#include "wire/message.h"

typedef struct network network;

typedef struct {
	network *net;
	wireup_step step; /* rank N runs on node N, which is called nN */
	effects out;
} sim_node;

typedef struct {
	uint32_t from, to;
	GBytes *bytes;
} packet;

struct network {
	arena *pool;
	GRand *random;
	sim_node *nodes;
	uint32_t count;
	GArray *in_flight;
	size_t sent;
	double repeat_chance;
	void (*deliver)(network *net, uint32_t from, uint32_t to, const PeerMessage *message);
	unsigned aborts;
	int abort_status;
	const char *abort_why; /* the first */
};

static inline void network_send(void *context, uint32_t to, const PeerMessage *message)
{
	sim_node *node = context;
	assert_in_range(to, 0, node->net->count - 1);
	packet sent = { node->step.node, to, message_pack(message) };
	g_array_append_val(node->net->in_flight, sent);
	node->net->sent++;
}

static inline void network_abort(void *context, int exit_status, const char *why)
{
	network *net = ((sim_node *)context)->net;
	if (net->aborts++)
		return;
	net->abort_status = exit_status;
	net->abort_why = arena_strdup(net->pool, why);
}

static inline void network_open(network *net, uint32_t count, uint32_t width, uint32_t seed)
{
	net->pool = arena_new();
	net->random = g_rand_new_with_seed(seed);
	net->nodes = arena_array(net->pool, sim_node, count);
	net->count = count;
	net->in_flight = g_array_new(FALSE, FALSE, sizeof(packet));
	const char **names = arena_array(net->pool, const char *, count);
	uint32_t *task_nodes = arena_array(net->pool, uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		names[i] = arena_adopt(net->pool, g_strdup_printf("n%u", i));
		task_nodes[i] = i;
		net->nodes[i] = (sim_node){ net,
					    { .node = i,
					      .node_count = count,
					      .tree_width = width,
					      .node_names = names,
					      .task_count = count,
					      .task_nodes = task_nodes },
					    { network_send, network_abort, &net->nodes[i] } };
	}
}

static inline uint32_t network_pick(network *net, uint32_t count)
{
	return (uint32_t)g_rand_int_range(net->random, 0, (int32_t)count);
}

/* Delivers any one message, which may stay in flight to arrive again. */
static inline void network_step(network *net)
{
	guint index = network_pick(net, net->in_flight->len);
	packet next = g_array_index(net->in_flight, packet, index);
	g_autoptr(arena) pool = arena_new();
	ProtobufCBinaryData bytes = message_bytes(next.bytes);
	const PeerMessage *message =
		message_unpack(pool, &peer_message__descriptor, bytes.data, bytes.len);
	assert_non_null(message);
	if (g_rand_double(net->random) >= net->repeat_chance) {
		g_array_remove_index_fast(net->in_flight, index);
		g_bytes_unref(next.bytes);
	}
	net->deliver(net, next.from, next.to, message);
}

static inline void network_settle(network *net)
{
	while (net->in_flight->len)
		network_step(net);
}

static inline void network_close(network *net)
{
	assert_int_equal(net->in_flight->len, 0);
	g_array_unref(net->in_flight);
	g_rand_free(net->random);
	arena_free(net->pool);
}
