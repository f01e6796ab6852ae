#include "mpi/hub/internal.h"

typedef struct {
	hub_caller caller;
	hub_step *owner;
} fetch;

static void free_step(void *data)
{
	hub_step *step = data;
	g_free(step->about.name);
	g_free(step->task_nodes);
	g_free(step);
}

hub *hub_new(const hub_host *host)
{
	hub *self = g_new0(hub, 1);
	self->host = host;
	self->steps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_step);
	self->fetches = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	collectives_open(self);
	publish_open(self);
	return self;
}

void hub_free(hub *self)
{
	if (!self)
		return;
	publish_close(self);
	collectives_close(self);
	g_hash_table_unref(self->fetches);
	g_hash_table_unref(self->steps);
	g_free(self);
}

static void send_reply(const hub *self, hub_caller caller, HubReply *reply)
{
	reply->request_id = caller.request_id;
	self->host->send(caller.step, caller.node, PEER_MESSAGE(HUB_REPLY, hub_reply, reply));
}

void hub_grant(const hub *self, hub_caller caller, HubReply reply)
{
	reply.granted = true;
	send_reply(self, caller, &reply);
}

void hub_refuse(const hub *self, hub_caller caller)
{
	send_reply(self, caller, &(HubReply)HUB_REPLY__INIT);
}

void hub_add_step(hub *self, void *step, const StepLayout *layout)
{
	hub_step *added = g_new(hub_step, 1);
	*added = (hub_step){ step, NAMESPACE__INIT,
			     g_memdup2(layout->task_nodes,
				       layout->n_task_nodes * sizeof(uint32_t)) };
	added->about.name = g_strdup(layout->nspace);
	added->about.size = (uint32_t)layout->n_task_nodes;
	g_hash_table_replace(self->steps, added->about.name, added);
}

static gboolean has_handle(void *name, void *step, void *handle)
{
	return ((const hub_step *)step)->handle == handle;
}

static hub_step *find_step(const hub *self, const void *handle)
{
	return g_hash_table_find(self->steps, has_handle, (void *)handle);
}

void hub_remove_step(hub *self, const void *step)
{
	const hub_step *gone = find_step(self, step);
	if (!gone)
		return;
	GHashTableIter each;
	g_hash_table_iter_init(&each, self->fetches);
	for (void *value = NULL; g_hash_table_iter_next(&each, NULL, &value);) {
		const fetch *open = value;
		if (open->owner != gone)
			continue;
		hub_refuse(self, open->caller);
		g_hash_table_iter_remove(&each);
	}
	collectives_cancel(self, gone);
	publish_forget(self, gone);
	g_hash_table_remove(self->steps, gone->about.name);
}

static void grant_about(const hub *self, hub_caller caller, hub_step *step, HubReply reply)
{
	reply.n_namespaces = 1;
	reply.namespaces = (Namespace *[]){ &step->about };
	hub_grant(self, caller, reply);
}

void hub_answer_spawn(const hub *self, hub_caller caller, const void *spawned)
{
	hub_step *step = spawned ? find_step(self, spawned) : NULL;
	if (step)
		grant_about(self, caller, step, (HubReply)HUB_REPLY__INIT);
	else
		hub_refuse(self, caller);
}

static void start_fetch(hub *self, hub_caller caller, const ProcId *wanted)
{
	fetch open = { caller, g_hash_table_lookup(self->steps, wanted->nspace) };
	if (!open.owner) {
		hub_refuse(self, caller);
		return;
	}
	/* Of a namespace as a whole, there is only its size to tell. */
	if (!wanted->has_rank) {
		grant_about(self, caller, open.owner, (HubReply)HUB_REPLY__INIT);
		return;
	}
	ModexRequest request = MODEX_REQUEST__INIT;
	request.request_id = self->next_request_id++;
	request.rank = wanted->rank;
	g_hash_table_insert(self->fetches, GUINT_TO_POINTER(request.request_id),
			    g_memdup2(&open, sizeof(open)));
	self->host->send(open.owner->handle, 0,
			 PEER_MESSAGE(MODEX_REQUEST, modex_request, &request));
}

static void finish_fetch(hub *self, const ModexReply *found)
{
	const fetch *open = g_hash_table_lookup(self->fetches, GUINT_TO_POINTER(found->request_id));
	if (!open)
		return;
	HubReply reply = HUB_REPLY__INIT;
	reply.has_data = true;
	reply.data = found->data;
	if (found->has_data)
		grant_about(self, open->caller, open->owner, reply);
	else
		hub_refuse(self, open->caller);
	g_hash_table_remove(self->fetches, GUINT_TO_POINTER(found->request_id));
}

static void serve(hub *self, hub_caller caller, const HubRequest *request, int64_t now_us)
{
	switch (request->body_case) {
	case HUB_REQUEST__BODY_COLLECTIVE:
		collectives_enter(self, caller, request->collective);
		break;
	case HUB_REQUEST__BODY_MODEX:
		start_fetch(self, caller, request->modex);
		break;
	case HUB_REQUEST__BODY_PUBLISH:
		publish_add(self, caller, request->publish, now_us);
		break;
	case HUB_REQUEST__BODY_LOOKUP:
		publish_look_up(self, caller, request->lookup, now_us);
		break;
	case HUB_REQUEST__BODY_UNPUBLISH:
		publish_remove(self, caller, request->unpublish);
		break;
	case HUB_REQUEST__BODY_SPAWN:
		self->host->spawn(caller, request->spawn);
		break;
	default:
		hub_refuse(self, caller);
	}
}

void hub_receive(hub *self, void *step, uint32_t node, const PeerMessage *message, int64_t now_us)
{
	if (message->body_case == PEER_MESSAGE__BODY_HUB_REQUEST)
		serve(self, (hub_caller){ step, node, message->hub_request->request_id },
		      message->hub_request, now_us);
	else if (message->body_case == PEER_MESSAGE__BODY_MODEX_REPLY)
		finish_fetch(self, message->modex_reply);
}
