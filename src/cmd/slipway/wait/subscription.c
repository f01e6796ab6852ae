#include "cmd/slipway/wait/subscription.h"

#include "base/file.h"
#include "cmd/common/listing/target.h"
#include "cmd/common/timeout.h"
#include "wire/frame.h"

/* A controller that stops in the middle of a message must not keep the command from its signals. */
#define MESSAGE_TIMEOUT_S 5

struct subscription {
	GArray *targets;
	GHashTable *adopted; /* the ids among them that the controller has added; NULL if it adds
				none */
	uint32_t asker;
	int socket;
	bool is_current;
	arena *pool;
	const Progress *latest;
};

subscription *subscription_new(const GArray *targets, uint32_t asker)
{
	subscription *self = g_new(subscription, 1);
	*self = (subscription){ g_array_new(FALSE, FALSE, sizeof(Target)), .asker = asker,
				.socket = -1 };
	if (targets && targets->len)
		g_array_append_vals(self->targets, targets->data, targets->len);
	else
		self->adopted = g_hash_table_new(NULL, NULL);
	return self;
}

void subscription_free(subscription *self)
{
	if (!self)
		return;
	file_close(&self->socket);
	g_array_unref(self->targets);
	g_clear_pointer(&self->adopted, g_hash_table_unref);
	arena_free(self->pool);
	g_free(self);
}

void subscription_open(subscription *self, int socket)
{
	file_close(&self->socket);
	self->socket = socket;
	self->is_current = false;
	timeout_set(socket, MESSAGE_TIMEOUT_S);
	g_autoptr(arena) pool = arena_new();
	FollowJobs request = FOLLOW_JOBS__INIT;
	request.targets = target_pointers(self->targets, pool);
	request.n_targets = self->targets->len;
	if (self->adopted)
		message_set(&request, own, true);
	if (self->latest)
		message_set(&request, from_job, self->latest->next_job);
	message_set(&request, asker, self->asker);
	/* If sending fails, so does the next read, which may also bring the reason. */
	frame_send(socket, MESSAGE(FOLLOW_JOBS, follow_jobs, &request), NULL);
}

int subscription_socket(const subscription *self)
{
	return self->socket;
}

static void keep_adopted(subscription *self)
{
	for (size_t i = 0; self->adopted && i < self->latest->n_adopted; i++) {
		Target added = TARGET__INIT;
		added.job = self->latest->adopted[i];
		if (g_hash_table_add(self->adopted, GUINT_TO_POINTER(added.job)))
			g_array_append_val(self->targets, added);
	}
}

bool subscription_read(subscription *self, GError **error)
{
	return subscription_read_for(self, NULL, error);
}

bool subscription_read_for(subscription *self, client *controller, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	const Message *message = frame_receive(self->socket, pool, error);
	if (message && controller && !client_note_message(controller, message))
		return true;
	if (message && message->body_case == MESSAGE__BODY_PROGRESS) {
		arena_free(self->pool);
		self->pool = g_steal_pointer(&pool);
		self->latest = message->progress;
		self->is_current |= self->latest->is_answer;
		keep_adopted(self);
		return true;
	}
	file_close(&self->socket);
	if (!message)
		g_prefix_error(error, "lost the controller: ");
	else if (message->body_case == MESSAGE__BODY_FAILURE)
		failure_to_error(message->failure, error);
	else
		fail(error, ERROR_PROTOCOL, "the controller sent '%s' for the progress of jobs",
		     message_kind(message));
	return false;
}

void subscription_refresh(subscription *self)
{
	/* An answer that is still owed will do. */
	if (self->is_current)
		frame_send(self->socket,
			   MESSAGE(FOLLOW_JOBS, follow_jobs, &(FollowJobs)FOLLOW_JOBS__INIT), NULL);
	self->is_current = false;
}

bool subscription_is_current(const subscription *self)
{
	return self->is_current;
}

const Progress *subscription_latest(const subscription *self)
{
	return self->latest;
}
