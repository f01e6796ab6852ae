#include "mpi/modex.h"

#include "base/bitset.h"
#include "base/tree.h"

typedef struct {
	uint32_t node, request_id;
	uint32_t next_hop;
} asker;

struct modex_relay {
	const wireup_step *step;
	const effects *out;
	modex_server server;
	GHashTable *askers; /* by the request id under which the next hop has their request */
	uint32_t next_request_id;
	bitset gone;
};

modex_relay *modex_new(const wireup_step *step, const effects *out, modex_server server)
{
	return NEW(modex_relay, step, out, server, g_hash_table_new_full(NULL, NULL, NULL, g_free));
}

void modex_free(modex_relay *self)
{
	if (!self)
		return;
	g_hash_table_unref(self->askers);
	bitset_clear(&self->gone);
	g_free(self);
}

static void answer(const modex_relay *self, const asker *who, const ModexReply *found)
{
	ModexReply reply = found ? *found : (ModexReply)MODEX_REPLY__INIT;
	reply.request_id = who->request_id;
	if (who->node == self->step->node)
		self->server.answer(self->server.context, &reply);
	else
		effects_send(self->out, who->node, PEER_MESSAGE(MODEX_REPLY, modex_reply, &reply));
}

static uint32_t next_hop(const wireup_step *step, uint32_t target)
{
	if (!tree_contains(step->node, target, step->tree_width))
		return tree_parent(step->node, step->tree_width);
	while (target != step->node && tree_parent(target, step->tree_width) != step->node)
		target = tree_parent(target, step->tree_width);
	return target;
}

static bool pass_on(const modex_relay *self, uint32_t hop, ModexRequest *request)
{
	if (bitset_has(&self->gone, hop))
		return false;
	if (hop == self->step->node)
		return self->server.ask(self->server.context, request);
	effects_send(self->out, hop, PEER_MESSAGE(MODEX_REQUEST, modex_request, request));
	return true;
}

void modex_request(modex_relay *self, uint32_t from, const ModexRequest *request)
{
	const wireup_step *step = self->step;
	asker who = { from, request->request_id };
	ModexRequest ours = *request;
	ours.request_id = self->next_request_id++;
	bool exists = request->rank < step->task_count;
	if (exists)
		who.next_hop = next_hop(step, step->task_nodes[request->rank]);
	if (exists && pass_on(self, who.next_hop, &ours))
		g_hash_table_insert(self->askers, GUINT_TO_POINTER(ours.request_id),
				    g_memdup2(&who, sizeof(who)));
	else
		answer(self, &who, NULL);
}

void modex_reply(modex_relay *self, const ModexReply *reply)
{
	const asker *who = g_hash_table_lookup(self->askers, GUINT_TO_POINTER(reply->request_id));
	if (who)
		answer(self, who, reply);
	g_hash_table_remove(self->askers, GUINT_TO_POINTER(reply->request_id));
}

void modex_give_up(modex_relay *self, uint32_t node)
{
	bitset_add(&self->gone, node);
	GHashTableIter each;
	g_hash_table_iter_init(&each, self->askers);
	for (void *who = NULL; g_hash_table_iter_next(&each, NULL, &who);) {
		if (((const asker *)who)->next_hop != node)
			continue;
		answer(self, who, NULL);
		g_hash_table_iter_remove(&each);
	}
}

void modex_receive(modex_relay *self, uint32_t from, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_MODEX_REQUEST)
		modex_request(self, from, message->modex_request);
	else if (message->body_case == PEER_MESSAGE__BODY_MODEX_REPLY)
		modex_reply(self, message->modex_reply);
	else if (message->body_case == PEER_MESSAGE__BODY_FINISHED)
		modex_give_up(self, from);
}
