/* Dials that the agent passes on: every one over TLS, and the others after the one that started
 * this shepherd. */
#include "base/log.h"
#include "node/shepherd/internal.h"
#include "wire/dial.h"
#include "wire/tcp.h"

#define DIALS_MAX 64 /* one more displaces the oldest */

typedef struct {
	shepherd *shepherd;
	wire_link *link;
	char *host; /* "" on a Unix socket */
} dial;

static wire_link *dial_release(dial *self)
{
	wire_link *link = self->link;
	g_queue_remove(&self->shepherd->dials, self);
	g_free(self->host);
	g_free(self);
	return link;
}

static void on_first_message(void *context, Message *message)
{
	shepherd *self = ((dial *)context)->shepherd;
	wire_link *link = dial_release(context);
	if (message->body_case == MESSAGE__BODY_LAUNCH)
		tree_adopt_parent(self, link, message->launch);
	else if (message->body_case == MESSAGE__BODY_ATTACH)
		sattach_add(self, link, message->attach);
	else
		link_abort(link);
}

static void on_broken(void *context, const GError *why)
{
	dial *from = context;
	if (why->code == ERROR_DENIED)
		log_error("job %u: refused a dial from %s: it has the wrong key",
			  from->shepherd->spawn->grant->key->job, from->host);
	link_abort(dial_release(from));
}

static const link_handlers handlers = { on_first_message, on_broken };

void dials_reconsider(shepherd *self, wire_link *link)
{
	if (self->dials.length == DIALS_MAX)
		link_abort(dial_release(g_queue_peek_head(&self->dials)));
	dial *added = g_new(dial, 1);
	*added = (dial){ self, link, tcp_peer_host(link_socket(link)) };
	g_queue_push_tail(&self->dials, added);
	link_hand_over(link, &handlers, added);
}

void dials_take(shepherd *self, int socket)
{
	const Grant *grant = self->spawn->grant;
	g_autoptr(GError) error = NULL;
	wire_link *link = dial_answer(self->loop, socket, grant->access, &handlers, NULL, &error);
	if (link)
		dials_reconsider(self, link);
	else
		log_error("job %u: refused a dial: %s", grant->key->job, error->message);
}
