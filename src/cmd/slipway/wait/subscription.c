/* The progress of some jobs, as the controller reports it. After a break it goes on where it left
 * off. */
#include "cmd/slipway/wait/progress.h"

struct subscription {
	FollowJobs request;
	GPtrArray *targets;
	GHashTable *adopted; /* the ids among them that the controller has added */
	arena *pool, *latest_pool;
	const Progress *latest;
};

static void add_target(subscription *self, const Target *target)
{
	g_ptr_array_add(self->targets, arena_copy(self->pool, target, sizeof(*target)));
	self->request.targets = (Target **)self->targets->pdata;
	self->request.n_targets = self->targets->len;
}

subscription *subscription_new(const GArray *targets, uint32_t asker)
{
	subscription *self = NEW(subscription, FOLLOW_JOBS__INIT, g_ptr_array_new(),
				 g_hash_table_new(NULL, NULL), arena_new());
	for (guint i = 0; targets && i < targets->len; i++)
		add_target(self, &g_array_index(targets, Target, i));
	if (!self->targets->len)
		message_set(&self->request, own, true);
	message_set(&self->request, asker, asker);
	return self;
}

void subscription_free(subscription *self)
{
	if (!self)
		return;
	g_ptr_array_unref(self->targets);
	g_hash_table_unref(self->adopted);
	arena_free(self->pool);
	arena_free(self->latest_pool);
	g_free(self);
}

bool subscription_ask(subscription *self, client *link, GError **error)
{
	return client_subscribe(link, MESSAGE(FOLLOW_JOBS, follow_jobs, &self->request), error);
}

bool subscription_take(subscription *self, Message *message, GError **error)
{
	if (!client_check_kind(message, MESSAGE__BODY_PROGRESS, error))
		return false;
	arena_free(self->latest_pool);
	self->latest_pool = arena_new();
	self->latest = message_copy(self->latest_pool, message->progress);
	message_set(&self->request, from_job, self->latest->next_job);
	for (size_t i = 0; self->request.own && i < self->latest->n_adopted; i++) {
		Target added = { MESSAGE_OF(target), .job = self->latest->adopted[i] };
		if (g_hash_table_add(self->adopted, GUINT_TO_POINTER(added.job)))
			add_target(self, &added);
	}
	return true;
}

const Progress *subscription_latest(const subscription *self)
{
	return self->latest;
}
