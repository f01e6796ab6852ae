/* This node's place in the step tree: what it does with messages from above and from below. Orders
 * for the whole step go down to every child, reports go up towards srun, and a routed message goes
 * down only if its node is in this subtree.
 *
 * Losing the parent ends the step here. Under --no-kill the shepherd first waits for a node further
 * up to dial it, and then reports its tasks' exits again. */
#include <signal.h>

#include "base/log.h"
#include "base/tree.h"
#include "node/shepherd/internal.h"
#include "wire/dial.h"
#include "wire/frame.h"
#include "wire/tcp.h"

/* Under --no-kill, how long a shepherd whose parent is lost waits for another to dial. */
#define ORPHAN_WAIT_MS 10000
#define LAUNCH_WAIT_MS 60000

void tree_send_up(shepherd *self, const Message *message)
{
	if (!self->parent)
		return;
	g_autoptr(GBytes) frame = frame_encode(message);
	link_send_frame(self->parent, frame);
	sattach_forward(self, message, frame);
}

/* Any message tells the parent that its dial has got through. */
void tree_greet_parent(shepherd *self)
{
	link_send(self->parent, MESSAGE(CREDIT, credit, &(Credit)CREDIT__INIT));
}

void tree_route(shepherd *self, const Routed *routed)
{
	const Message *message = MESSAGE(ROUTED, routed, (Routed *)routed);
	if (routed->to != self->plan->launch->node) {
		if (routed->to == WIREUP_HUB ||
		    !branches_route(self->children, routed->to, message))
			tree_send_up(self, message);
	} else if (self->wireup) {
		wireup_receive(self->wireup, routed->from, routed->payload.data,
			       routed->payload.len);
	}
}

static void on_step_message(shepherd *self, Message *message)
{
	switch (message->body_case) {
	case MESSAGE__BODY_INPUT:
		input_receive(self, message->input);
		break;
	case MESSAGE__BODY_CREDIT:
		output_credit(self, message->credit);
		shepherd_review(self);
		break;
	case MESSAGE__BODY_SIGNAL_TASKS:
		branches_send(self->children, message, NULL);
		tasks_signal(self, (int)message->signal_tasks->signal, false);
		break;
	case MESSAGE__BODY_RESIZE:
		branches_send(self->children, message, NULL);
		streams_resize(self, message->resize);
		break;
	case MESSAGE__BODY_HOLD_OPEN:
		self->held_open = message->hold_open;
		shepherd_review(self);
		break;
	case MESSAGE__BODY_ROUTED:
		tree_route(self, message->routed);
		break;
	case MESSAGE__BODY_NODE_LOST:
		branches_send(self->children, message, NULL);
		if (self->wireup)
			wireup_node_lost(self->wireup, message->node_lost->node);
		break;
	case MESSAGE__BODY_TUNNEL:
		if (message->tunnel->node == self->plan->launch->node)
			tunnels_receive(self->x11, message->tunnel);
		else
			branches_route(self->children, message->tunnel->node, message);
		break;
	default:
		break;
	}
}

/* The dial that started this shepherd was sattach's, which has overtaken srun's. */
static void mistook_parent(shepherd *self, const Attach *request)
{
	sattach_add(self, g_steal_pointer(&self->parent), request);
	loop_timer_after(self->orphan_timer, LAUNCH_WAIT_MS);
}

static void on_parent_message(void *context, Message *message)
{
	shepherd *self = context;
	if (message->body_case == MESSAGE__BODY_LAUNCH)
		shepherd_launch(self, message->launch);
	else if (message->body_case == MESSAGE__BODY_ATTACH && !self->plan)
		mistook_parent(self, message->attach);
	else if (message->body_case == MESSAGE__BODY_TERMINATE)
		shepherd_terminate(self, message->terminate, self->parent);
	else if (self->children)
		on_step_message(self, message);
}

static void give_up_parent(void *context)
{
	shepherd *self = context;
	self->orphaned = false;
	output_restart(self);
	shepherd_end(self, CAUSE_CLIENT_LOST, SIGKILL, "the link towards srun was lost");
	shepherd_review(self);
}

static void on_parent_broken(void *context, const GError *why)
{
	shepherd *self = context;
	g_clear_pointer(&self->parent, link_abort);
	const Launch *launch = self->plan ? self->plan->launch : NULL;
	self->orphaned = launch && launch->no_kill && launch->node > 0 && !self->ending;
	if (self->orphaned)
		loop_timer_after(self->orphan_timer, ORPHAN_WAIT_MS);
	else
		give_up_parent(self);
}

static const link_handlers parent_handlers = { on_parent_message, on_parent_broken };

void tree_open_parent(shepherd *self, int socket)
{
	self->orphan_timer = loop_timer_new(self->loop, give_up_parent, self);
	if (!tcp_is_socket(socket)) {
		self->parent = link_open(self->loop, socket, &parent_handlers, self);
		return;
	}
	/* It may be anybody, whose failure to show the key must not end the step. */
	loop_timer_after(self->orphan_timer, LAUNCH_WAIT_MS);
	dials_take(self, socket);
}

void tree_close_parent(shepherd *self)
{
	if (!self->parent || !tcp_is_socket(link_socket(self->parent)))
		return;
	g_clear_pointer(&self->parent, link_close);
	link_finish_closing(self->loop);
}

static void replace_parent(shepherd *self, wire_link *link)
{
	self->parent = link;
	link_hand_over(link, &parent_handlers, self);
	loop_timer_stop(self->orphan_timer);
}

static void dials_reconsider(shepherd *self, wire_link *link);

/* Takes over the link of a caller that has sent a launch. */
static void tree_adopt_parent(shepherd *self, wire_link *link, const Launch *launch)
{
	if (!self->orphan_timer || self->finished || (self->plan && !self->plan->launch->no_kill)) {
		link_abort(link);
		return;
	}
	if (!self->plan) {
		if (self->parent)
			dials_reconsider(self, self->parent);
		replace_parent(self, link);
		shepherd_launch(self, launch);
		return;
	}
	/* This is the parent of a parent that is lost, which this node may not have noticed yet. */
	link_abort(self->parent);
	replace_parent(self, link);
	tree_greet_parent(self);
	self->orphaned = false;
	self->input_credited = self->input_received;
	output_restart(self);
	tunnels_drop(self->x11, self->plan->launch->node, self->plan->launch->tree_width);
	tasks_report_again(self);
	shepherd_review(self);
}

static void on_child_output(void *context, branch *from, const Output *output)
{
	output_send(context, output, from);
}

static void on_child_message(void *context, branch *from, Message *message)
{
	shepherd *self = context;
	if (message->body_case == MESSAGE__BODY_TERMINATE)
		shepherd_terminate(self, message->terminate, from);
	else if (message->body_case == MESSAGE__BODY_ROUTED)
		tree_route(self, message->routed);
	else
		tree_send_up(self, message);
}

static void on_child_progress(void *context)
{
	input_review(context);
	shepherd_review(context);
}

void tree_open_children(shepherd *self)
{
	static const branch_handlers handlers = { on_child_output, on_child_message,
						  on_child_progress };
	const Launch *launch = self->plan->launch;
	uint32_t first = 0;
	uint32_t count =
		tree_children(launch->node, self->plan->node_count, launch->tree_width, &first);
	if (count)
		spool_begin(self->spool, NULL);
	self->children = branches_open(self->loop, self->plan, first, count, &handlers, self);
}

/* Dials that the agent passes on: every one over TLS, and the others after the one that started
 * this shepherd. */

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

/* Takes over a link that has said nothing yet. */
static void dials_reconsider(shepherd *self, wire_link *link)
{
	if (self->dials.length == DIALS_MAX)
		link_abort(dial_release(g_queue_peek_head(&self->dials)));
	dial *added = NEW(dial, self, link, tcp_peer_host(link_socket(link)));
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
