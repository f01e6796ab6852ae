/* PMIx's publish, lookup and unpublish. Open MPI's two sides find each other here, in
 * MPI_Comm_spawn and MPI_Comm_connect: each publishes a key and waits for the other's. */
#include <string.h>

#include "base/clock.h"
#include "mpi/hub/internal.h"
#include "wire/message.h"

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

void publish_open(hub *self)
{
	self->published = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
}

void publish_close(hub *self)
{
	g_hash_table_unref(self->published);
	g_queue_clear_full(&self->lookups, free_waiter);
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
	HubReply reply = HUB_REPLY__INIT;
	reply.n_published = found->len;
	reply.published = (PublishedValue **)found->pdata;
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
	for (size_t i = 0; i < request->n_published; i++) {
		const PublishedValue *item = request->published[i];
		if (item->value.len > HUB_MAX_PUBLISHED_BYTES ||
		    g_hash_table_contains(self->published, item->key))
			return false;
	}
	return g_hash_table_size(self->published) + request->n_published <= HUB_MAX_PUBLISHED;
}

void publish_add(hub *self, hub_caller caller, const Publish *request, int64_t now_us)
{
	if (!has_room(self, request)) {
		hub_refuse(self, caller);
		return;
	}
	for (size_t i = 0; i < request->n_published; i++) {
		entry *added = g_new(entry, 1);
		added->pool = arena_new();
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

void publish_look_up(hub *self, hub_caller caller, const Lookup *request, int64_t now_us)
{
	if (answer(self, caller, request))
		return;
	if (!request->awaited || self->lookups.length >= HUB_MAX_LOOKUPS) {
		hub_refuse(self, caller);
		return;
	}
	waiter *added = g_new(waiter, 1);
	*added = (waiter){ arena_new(), caller, .deadline_us = TIME_NEVER };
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

void publish_remove(hub *self, hub_caller caller, const Unpublish *request)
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

void publish_forget(hub *self, const hub_step *gone)
{
	for (GList *link = self->lookups.head, *next = NULL; link; link = next) {
		next = link->next;
		if (((const waiter *)link->data)->caller.step == gone->handle)
			drop_waiter(self, link);
	}
}
