/* This node's place in the step tree: what it does with messages from above and from below. */
#include <signal.h>
#include <unistd.h>

#include "base/tree.h"
#include "shepherd/internal.h"

/* Under --no-kill, how long a shepherd whose parent is lost waits for another to dial. */
#define ORPHAN_WAIT_MS 10000

void tree_send_up(shepherd *self, const Message *message)
{
	if (self->parent)
		link_send(self->parent, message);
}

void tree_route(shepherd *self, const Routed *routed)
{
	const Message *message = MESSAGE(ROUTED, routed, (Routed *)routed);
	if (routed->to != self->plan->launch->node) {
		if (!branches_route(self->children, routed->to, message))
			tree_send_up(self, message);
	} else if (self->wireup && !self->ending) {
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
	case MESSAGE__BODY_ROUTED:
		tree_route(self, message->routed);
		break;
	default:
		break;
	}
}

static void on_parent_message(void *context, Message *message)
{
	shepherd *self = context;
	if (message->body_case == MESSAGE__BODY_LAUNCH)
		shepherd_launch(self, message->launch);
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

void tree_open_parent(shepherd *self, int socket)
{
	static const link_handlers handlers = { on_parent_message, on_parent_broken };
	if (!self->orphan_timer)
		self->orphan_timer = loop_timer_new(self->loop, give_up_parent, self);
	self->parent = link_open(self->loop, socket, &handlers, self);
}

/* The caller is the parent of a parent that is lost, which this node may not have noticed yet. */
void tree_accept_caller(shepherd *self, int socket)
{
	if (!self->plan || !self->plan->launch->no_kill || self->finished) {
		close(socket);
		return;
	}
	link_abort(self->parent);
	tree_open_parent(self, socket);
	loop_timer_stop(self->orphan_timer);
	self->orphaned = false;
	self->input_credited = self->input_received;
	output_restart(self);
	tasks_report_again(self);
	shepherd_review(self);
}

static void on_child_output(void *context, branch *from, const Output *output)
{
	output_relay(context, from, output);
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
	self->children = branches_open(self->loop, self->plan, first, count, &handlers, self);
}
