/* Dials that the agent passes on: every one over TLS, and the others after the one that started
 * this shepherd. */
#include "base/log.h"
#include "node/shepherd/internal.h"
#include "wire/dial.h"
#include "wire/tcp.h"

#define CALLERS_MAX 64 /* one more displaces the oldest */

typedef struct {
	shepherd *shepherd;
	wire_link *link;
	char *host; /* "" on a Unix socket */
} caller;

static wire_link *caller_release(caller *self)
{
	wire_link *link = self->link;
	g_queue_remove(&self->shepherd->callers, self);
	g_free(self->host);
	g_free(self);
	return link;
}

static void on_first_message(void *context, Message *message)
{
	shepherd *self = ((caller *)context)->shepherd;
	wire_link *link = caller_release(context);
	if (message->body_case == MESSAGE__BODY_LAUNCH)
		tree_adopt_parent(self, link, message->launch);
	else if (message->body_case == MESSAGE__BODY_ATTACH)
		onlookers_add(self, link, message->attach);
	else
		link_abort(link);
}

static void on_broken(void *context, const GError *why)
{
	caller *from = context;
	if (why->code == ERROR_DENIED)
		log_error("job %u: refused a dial from %s: it has the wrong key",
			  from->shepherd->spawn->grant->key->job, from->host);
	link_abort(caller_release(from));
}

static const link_handlers handlers = { on_first_message, on_broken };

void callers_reconsider(shepherd *self, wire_link *link)
{
	if (self->callers.length == CALLERS_MAX)
		link_abort(caller_release(g_queue_peek_head(&self->callers)));
	caller *added = g_new(caller, 1);
	*added = (caller){ self, link, tcp_peer_host(link_socket(link)) };
	g_queue_push_tail(&self->callers, added);
	link_hand_over(link, &handlers, added);
}

void callers_accept(shepherd *self, int socket)
{
	const Grant *grant = self->spawn->grant;
	g_autoptr(GError) error = NULL;
	wire_link *link = dial_answer(self->loop, socket, grant->access, &handlers, NULL, &error);
	if (link)
		callers_reconsider(self, link);
	else
		log_error("job %u: refused a dial: %s", grant->key->job, error->message);
}
