#include "mpi_network.h"

#include "base/tree.h"
#include "mpi/modex.h"

#define NODES 40

/* A node whose server answers with the rank that was asked for. */
typedef struct {
	modex_relay *relay;
	GArray *held; /* requests that the server has not answered */
	unsigned found, refused;
	bool finished;
} station;

static station stations[NODES];

static bool on_ask(void *context, const ModexRequest *request)
{
	g_array_append_vals(((station *)context)->held, request, 1);
	return true;
}

static void on_answer(void *context, const ModexReply *reply)
{
	station *self = context;
	if (reply->has_data)
		assert_int_equal(reply->data.data[0], reply->request_id);
	self->found += reply->has_data;
	self->refused += !reply->has_data;
}

static void deliver(network *net, uint32_t from, uint32_t to, const PeerMessage *message)
{
	station *self = &stations[to];
	if (!self->finished)
		modex_receive(self->relay, from, message);
	FOR_ELEMENTS (const ModexRequest *, request, self->held) {
		ModexReply reply = MODEX_REPLY__INIT;
		reply.request_id = request->request_id;
		reply.has_data = true;
		reply.data = (ProtobufCBinaryData){ 1, &(uint8_t){ (uint8_t)request->rank } };
		modex_reply(self->relay, &reply);
	}
	g_array_set_size(self->held, 0);
}

/* One node asks for every other rank and one too many, while the last node, a leaf, leaves. */
static void ask_while_one_leaves(uint32_t seed)
{
	network net = { .deliver = deliver };
	uint32_t width = 1 + seed % 4;
	network_open(&net, NODES, width, seed);
	for (uint32_t i = 0; i < NODES; i++)
		stations[i] =
			(station){ modex_new(&net.nodes[i].step, &net.nodes[i].out,
					     (modex_server){ on_ask, on_answer, &stations[i] }),
				   g_array_new(FALSE, FALSE, sizeof(ModexRequest)) };
	uint32_t asker = network_pick(&net, NODES - 1);
	for (uint32_t rank = 0; rank <= NODES; rank++) {
		ModexRequest request = MODEX_REQUEST__INIT;
		request.request_id = request.rank = rank;
		if (rank != asker)
			modex_request(stations[asker].relay, asker, &request);
	}
	stations[NODES - 1].finished = true;
	if (seed % 3 == 0)
		network_settle(&net);
	effects_send(&net.nodes[NODES - 1].out, tree_parent(NODES - 1, width),
		     PEER_MESSAGE(FINISHED, finished, &(SubtreeFinished)SUBTREE_FINISHED__INIT));
	network_settle(&net);
	assert_int_equal(stations[asker].found, NODES - 2);
	assert_int_equal(stations[asker].refused, 2);
	for (uint32_t i = 0; i < NODES; i++) {
		modex_free(stations[i].relay);
		g_array_unref(stations[i].held);
	}
	network_close(&net);
}

TEST(every_request_is_answered_even_by_a_node_that_is_finishing)
{
	for (uint32_t seed = 0; seed < 120; seed++)
		ask_while_one_leaves(seed);
}
