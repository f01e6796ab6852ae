/* The hub: collectives across namespaces, published values, and last the steps, direct modex,
 * and the dispatch of requests. */
#include "mpi/hub.h"

#include "base/bitset.h"
#include "mpi/fence.h"
#include "wire/message.h"

typedef struct {
	void *handle;
	Namespace about;
	uint32_t *task_nodes;
} hub_step;

struct hub {
	const hub_host *host;
	GHashTable *steps;   /* by namespace */
	GHashTable *fetches; /* direct modex, by the request id under which its step has it */
	uint32_t next_request_id;
	GHashTable *collectives; /* by name, a queue of the rounds that are open */
	GHashTable *published;   /* by key */
	GQueue lookups;
};

/* Fences, connects and disconnects across namespaces. Each node that has a member calls once, and
 * all get the concatenation of what they brought. A collective is named by its kind and its
 * members, however they were spelled, and a node's nth call under a name is matched with the nth of
 * the others. */

/* The ranks of one step that take part in a collective. */
typedef struct {
	hub_step *step;
	bitset ranks, nodes, arrived;
} participant;

typedef struct {
	GArray *participants; /* in order of namespace */
	uint32_t missing;
	GArray *callers;
	GByteArray *gathered;
	bool overflowed;
} collective;

static void clear_participant(void *data)
{
	participant *self = data;
	bitset_clear(&self->ranks);
	bitset_clear(&self->nodes);
	bitset_clear(&self->arrived);
}

static void collective_free(collective *self)
{
	g_array_unref(self->participants);
	g_array_unref(self->callers);
	g_byte_array_unref(self->gathered);
	g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(collective, collective_free)

static void free_rounds(void *rounds)
{
	g_queue_free_full(rounds, (GDestroyNotify)collective_free);
}

static participant *find_participant(const collective *self, const void *handle)
{
	FOR_ELEMENTS (participant *, each, self->participants) {
		if (each->step->handle == handle)
			return each;
	}
	return NULL;
}

static bool add_member(collective *self, hub_step *step, const ProcId *member)
{
	if (!step || (member->has_rank && member->rank >= step->about.size))
		return false;
	if (!find_participant(self, step->handle))
		g_array_append_vals(self->participants, &(participant){ step }, 1);
	participant *own = find_participant(self, step->handle);
	uint32_t first = member->has_rank ? member->rank : 0;
	uint32_t count = member->has_rank ? 1 : step->about.size;
	bitset_add_range(&own->ranks, first, count);
	for (uint32_t rank = first; rank < first + count; rank++) {
		self->missing += !bitset_has(&own->nodes, step->task_nodes[rank]);
		bitset_add(&own->nodes, step->task_nodes[rank]);
	}
	return true;
}

static int compare_participants(const void *a, const void *b)
{
	return strcmp(((const participant *)a)->step->about.name,
		      ((const participant *)b)->step->about.name);
}

/* NULL if a member does not exist. */
static collective *collective_new(const hub *self, const Collective *request)
{
	g_autoptr(collective) made = g_new0(collective, 1);
	made->participants = array_with_clear(sizeof(participant), clear_participant);
	made->callers = g_array_new(FALSE, FALSE, sizeof(hub_caller));
	made->gathered = g_byte_array_new();
	FOR_REPEATED (const ProcId *, member, request, members) {
		if (!add_member(made, g_hash_table_lookup(self->steps, member->nspace), member))
			return NULL;
	}
	g_array_sort(made->participants, compare_participants);
	return g_steal_pointer(&made);
}

static char *name_collective(const collective *self, Collective__Kind kind)
{
	GString *name = g_string_new(NULL);
	g_string_printf(name, "%d", kind);
	FOR_ELEMENTS (const participant *, each, self->participants) {
		g_autofree char *ranks = bitset_format(&each->ranks);
		g_string_append_printf(name, " %s:%s", each->step->about.name, ranks);
	}
	return g_string_free(name, FALSE);
}

static void send_reply(const hub *self, hub_caller caller, HubReply *reply)
{
	reply->request_id = caller.request_id;
	self->host->send(caller.step, caller.node, PEER_MESSAGE(HUB_REPLY, hub_reply, reply));
}

static void hub_grant(const hub *self, hub_caller caller, HubReply reply)
{
	reply.granted = true;
	send_reply(self, caller, &reply);
}

static void hub_refuse(const hub *self, hub_caller caller)
{
	send_reply(self, caller, &(HubReply)HUB_REPLY__INIT);
}

static void refuse_all(const hub *self, const collective *failed)
{
	for (guint i = 0; i < failed->callers->len; i++)
		hub_refuse(self, g_array_index(failed->callers, hub_caller, i));
}

static void release(const hub *self, const collective *full)
{
	g_autofree Namespace **namespaces = g_new(Namespace *, full->participants->len);
	for (guint i = 0; i < full->participants->len; i++)
		namespaces[i] = &g_array_index(full->participants, participant, i).step->about;
	HubReply reply = { MESSAGE_OF(hub_reply), .n_namespaces = full->participants->len,
			   .namespaces = namespaces, .has_data = true,
			   .data = (ProtobufCBinaryData){ full->gathered->len,
							  full->gathered->data } };
	for (guint i = 0; i < full->callers->len; i++)
		hub_grant(self, g_array_index(full->callers, hub_caller, i), reply);
}

static collective *find_round(const GQueue *rounds, hub_caller caller)
{
	for (const GList *each = rounds->head; each; each = each->next) {
		if (!bitset_has(&find_participant(each->data, caller.step)->arrived, caller.node))
			return each->data;
	}
	return NULL;
}

static void arrive(collective *self, hub_caller caller, ProtobufCBinaryData data)
{
	bitset_add(&find_participant(self, caller.step)->arrived, caller.node);
	g_array_append_val(self->callers, caller);
	self->missing--;
	self->overflowed |= data.len > FENCE_MAX_BYTES - self->gathered->len;
	if (data.len && !self->overflowed)
		g_byte_array_append(self->gathered, data.data, (guint)data.len);
}

static void collectives_enter(hub *self, hub_caller caller, const Collective *request)
{
	g_autoptr(collective) fresh = collective_new(self, request);
	const participant *own = fresh ? find_participant(fresh, caller.step) : NULL;
	if (!own || !bitset_has(&own->nodes, caller.node)) {
		hub_refuse(self, caller);
		return;
	}
	g_autofree char *name = name_collective(fresh, request->kind);
	if (!g_hash_table_contains(self->collectives, name))
		g_hash_table_insert(self->collectives, g_strdup(name), g_queue_new());
	GQueue *rounds = g_hash_table_lookup(self->collectives, name);
	collective *round = find_round(rounds, caller);
	if (!round) {
		round = g_steal_pointer(&fresh);
		g_queue_push_tail(rounds, round);
	}
	arrive(round, caller, request->data);
	if (round->missing)
		return;
	(round->overflowed ? refuse_all : release)(self, round);
	g_queue_remove(rounds, round);
	collective_free(round);
	if (g_queue_is_empty(rounds))
		g_hash_table_remove(self->collectives, name);
}

static void collectives_cancel(hub *self, const hub_step *gone)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, self->collectives);
	for (void *rounds = NULL; g_hash_table_iter_next(&each, NULL, &rounds);) {
		if (!find_participant(g_queue_peek_head(rounds), gone->handle))
			continue;
		for (const GList *round = ((GQueue *)rounds)->head; round; round = round->next)
			refuse_all(self, round->data);
		g_hash_table_iter_remove(&each);
	}
}

/* PMIx's publish, lookup and unpublish. Open MPI's two sides find each other here, in
 * MPI_Comm_spawn and MPI_Comm_connect: each publishes a key and waits for the other's. */

typedef struct {
	arena *pool;
	PublishedValue *item;
} entry;

typedef struct {
	arena *pool;
	hub_caller caller;
	const Lookup *request;
	int64_t deadline_us;
} waiter;

static void free_entry(void *data)
{
	arena_free(((entry *)data)->pool);
	g_free(data);
}

static void free_waiter(void *data)
{
	arena_free(((waiter *)data)->pool);
	g_free(data);
}

/* False if too few of the keys are there yet. */
static bool answer(hub *self, hub_caller caller, const Lookup *request)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	for (size_t i = 0; i < request->n_keys; i++) {
		const entry *posted = g_hash_table_lookup(self->published, request->keys[i]);
		if (posted)
			g_ptr_array_add(found, posted->item);
	}
	if (found->len < MAX(request->awaited, 1))
		return false;
	HubReply reply = { MESSAGE_OF(hub_reply), .n_published = found->len,
			   .published = (PublishedValue **)found->pdata };
	hub_grant(self, caller, reply);
	for (size_t i = 0; i < request->n_keys; i++) {
		const entry *posted = g_hash_table_lookup(self->published, request->keys[i]);
		if (posted && posted->item->once)
			g_hash_table_remove(self->published, request->keys[i]);
	}
	return true;
}

static void drop_waiter(hub *self, GList *link)
{
	free_waiter(link->data);
	g_queue_delete_link(&self->lookups, link);
}

static bool has_room(const hub *self, const Publish *request)
{
	FOR_REPEATED (const PublishedValue *, item, request, published) {
		if (item->value.len > HUB_MAX_PUBLISHED_BYTES ||
		    g_hash_table_contains(self->published, item->key))
			return false;
	}
	return g_hash_table_size(self->published) + request->n_published <= HUB_MAX_PUBLISHED;
}

static void publish_add(hub *self, hub_caller caller, const Publish *request, int64_t now_us)
{
	if (!has_room(self, request)) {
		hub_refuse(self, caller);
		return;
	}
	for (size_t i = 0; i < request->n_published; i++) {
		entry *added = NEW(entry, .pool = arena_new());
		added->item = message_copy(added->pool, request->published[i]);
		g_hash_table_insert(self->published, g_strdup(added->item->key), added);
	}
	hub_grant(self, caller, (HubReply)HUB_REPLY__INIT);
	for (GList *link = self->lookups.head, *next = NULL; link; link = next) {
		const waiter *each = link->data;
		next = link->next;
		if (each->deadline_us <= now_us || answer(self, each->caller, each->request))
			drop_waiter(self, link);
	}
}

static void publish_look_up(hub *self, hub_caller caller, const Lookup *request, int64_t now_us)
{
	if (answer(self, caller, request))
		return;
	if (!request->awaited || self->lookups.length >= HUB_MAX_LOOKUPS) {
		hub_refuse(self, caller);
		return;
	}
	waiter *added = NEW(waiter, arena_new(), caller, .deadline_us = TIME_NEVER);
	added->request = message_copy(added->pool, request);
	if (request->timeout_ms)
		added->deadline_us = now_us + (int64_t)request->timeout_ms * 1000;
	g_queue_push_tail(&self->lookups, added);
}

static gboolean is_by(void *key, void *posted, void *author)
{
	const ProcId *a = ((const entry *)posted)->item->author;
	const ProcId *b = author;
	return a->rank == b->rank && !strcmp(a->nspace, b->nspace);
}

static void publish_remove(hub *self, hub_caller caller, const Unpublish *request)
{
	if (!request->n_keys)
		g_hash_table_foreach_remove(self->published, is_by, request->author);
	size_t removed = 0;
	for (size_t i = 0; i < request->n_keys; i++) {
		entry *posted = g_hash_table_lookup(self->published, request->keys[i]);
		if (posted && is_by(NULL, posted, request->author))
			removed += g_hash_table_remove(self->published, request->keys[i]);
	}
	if (removed == request->n_keys)
		hub_grant(self, caller, (HubReply)HUB_REPLY__INIT);
	else
		hub_refuse(self, caller);
}

/* Steps, direct modex, and the dispatch of requests. */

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
	return NEW(hub, .host = host,
		   .steps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_step),
		   .fetches = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		   .collectives =
			   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_rounds),
		   .published = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry));
}

void hub_free(hub *self)
{
	if (!self)
		return;
	g_hash_table_unref(self->published);
	g_queue_clear_full(&self->lookups, free_waiter);
	g_hash_table_unref(self->collectives);
	g_hash_table_unref(self->fetches);
	g_hash_table_unref(self->steps);
	g_free(self);
}

void hub_add_step(hub *self, void *step, const StepLayout *layout)
{
	hub_step *added =
		NEW(hub_step, step, NAMESPACE__INIT,
		    g_memdup2(layout->task_nodes, layout->n_task_nodes * sizeof(uint32_t)));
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
	/* Drops a step's look-ups, which must not take what others could read. */
	for (GList *link = self->lookups.head, *next = NULL; link; link = next) {
		next = link->next;
		if (((const waiter *)link->data)->caller.step == gone->handle)
			drop_waiter(self, link);
	}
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
	ModexRequest request = { MESSAGE_OF(modex_request), .request_id = self->next_request_id++,
				 .rank = wanted->rank };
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
	HubReply reply = { MESSAGE_OF(hub_reply), .has_data = true, .data = found->data };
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
