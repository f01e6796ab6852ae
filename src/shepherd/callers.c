/* Dials that the agent passes on after the one that started this shepherd. */
#include <unistd.h>

#include "shepherd/internal.h"

#define CALLERS_MAX 64

typedef struct {
	shepherd *shepherd;
	wire_link *link;
} caller;

static void on_first_message(void *context, Message *message)
{
	g_autofree caller *from = context;
	shepherd *self = from->shepherd;
	self->callers--;
	if (message->body_case == MESSAGE__BODY_LAUNCH)
		tree_adopt_parent(self, from->link, message->launch);
	else if (message->body_case == MESSAGE__BODY_ATTACH)
		onlookers_add(self, from->link, message->attach);
	else
		link_abort(from->link);
}

static void on_broken(void *context, const GError *why)
{
	g_autofree caller *from = context;
	from->shepherd->callers--;
	link_abort(from->link);
}

static const link_handlers handlers = { on_first_message, on_broken };

void callers_reconsider(shepherd *self, wire_link *link)
{
	caller *added = g_new(caller, 1);
	*added = (caller){ self, link };
	self->callers++;
	link_hand_over(link, &handlers, added);
}

void callers_accept(shepherd *self, int socket)
{
	if (self->callers < CALLERS_MAX)
		callers_reconsider(self, link_open(self->loop, socket, &handlers, NULL));
	else
		close(socket);
}
