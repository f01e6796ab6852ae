#include "node/launch/branches.h"

#include "base/loop.h"
#include "base/tree.h"
#include "wire/dial.h"
#include "wire/frame.h"
#include "wire/link.h"
#include "wire/tcp.h"

#define REDIAL_PAUSE_MS 50
#define REDIAL_TIMEOUT_US (DIAL_TIMEOUT_S * SECOND_US)
#define ENDING_TIMEOUT_US (2 * SECOND_US)

struct branch {
	branches *owner;
	uint32_t node;
	wire_link *link;
	/* Until the shepherd has answered, all that was sent is kept, to be sent again if the
	 * node's agent dies while it holds the dial. NULL after that. */
	GPtrArray *unanswered;
	GError *dial_error; /* why there is no link meanwhile */
	size_t input_backlog;
};

struct branches {
	uv_loop_t *loop;
	const plan *step;
	const branch_handlers *handlers;
	void *context;
	GPtrArray *all; /* a branch is kept after its end, because queued output points to it */
	uint32_t unfinished;
	bool input_ended;
	loop_timer *redial, *silence;
	int64_t timeout_us; /* by the monotonic clock: until when dials are repeated */
	bool reached_agent; /* a dial on this host has, since the last redial, and was closed */
	bool ending;
};

static void dial(branches *self, uint32_t node);

static void finish(branch *each)
{
	g_clear_pointer(&each->link, link_abort);
	g_clear_pointer(&each->unanswered, g_ptr_array_unref);
	each->input_backlog = 0;
	each->owner->unfinished--;
}

static void lose(branch *each, const GError *why)
{
	branches *self = each->owner;
	const plan *step = self->step;
	finish(each);
	uint32_t first = 0;
	uint32_t count =
		tree_children(each->node, step->node_count, step->launch->tree_width, &first);
	for (uint32_t i = 0; step->launch->no_kill && i < count; i++)
		dial(self, first + i);
	NodeLost lost = { MESSAGE_OF(node_lost), .node = each->node, .detail = why->message };
	self->handlers->received(self->context, each, MESSAGE(NODE_LOST, node_lost, &lost));
	self->handlers->progress(self->context);
}

static void on_broken(void *context, const GError *why)
{
	branch *each = context;
	if (!each->unanswered || why->code == ERROR_JOB_DONE || why->code == ERROR_DENIED) {
		lose(each, why);
		return;
	}
	each->owner->reached_agent |= !tcp_is_socket(link_socket(each->link));
	g_clear_pointer(&each->link, link_abort);
	each->dial_error = g_error_copy(why);
	loop_timer_after(each->owner->redial, REDIAL_PAUSE_MS);
}

static void on_received(void *context, Message *message)
{
	branch *each = context;
	branches *self = each->owner;
	if (each->unanswered && message->body_case != MESSAGE__BODY_FAILURE &&
	    self->handlers->answered)
		self->handlers->answered(self->context);
	g_clear_pointer(&each->unanswered, g_ptr_array_unref);
	switch (message->body_case) {
	case MESSAGE__BODY_FAILURE:
		lose(each, &(GError){ .message = message->failure->detail });
		return;
	case MESSAGE__BODY_OUTPUT:
		if (message->output->stream == 1 || message->output->stream == 2)
			self->handlers->output(self->context, each, message->output);
		return;
	case MESSAGE__BODY_CREDIT:
		each->input_backlog -= MIN(each->input_backlog, message->credit->bytes);
		break;
	case MESSAGE__BODY_DONE:
		finish(each);
		break;
	default:
		self->handlers->received(self->context, each, message);
		return;
	}
	self->handlers->progress(self->context);
}

static void send_frame(const branch *to, GBytes *frame)
{
	if (to->unanswered)
		g_ptr_array_add(to->unanswered, g_bytes_ref(frame));
	link_send_frame(to->link, frame);
}

static void send_message(const branch *to, const Message *message)
{
	g_autoptr(GBytes) frame = frame_encode(message);
	send_frame(to, frame);
}

static void connect_branch(branch *each)
{
	static const link_handlers handlers = { on_received, on_broken };
	branches *self = each->owner;
	const plan_node *to = &self->step->nodes[each->node];
	g_clear_error(&each->dial_error);
	each->link = dial_step(self->loop, to->address, to->part->granted, &handlers, each,
			       &each->dial_error);
	if (!each->link) {
		/* Waiting would not bring a missing library. */
		if (each->dial_error->code == ERROR_SYSTEM)
			self->timeout_us = 0;
		loop_timer_after(self->redial, REDIAL_PAUSE_MS);
		return;
	}
	for (guint i = 0; i < each->unanswered->len; i++)
		link_send_frame(each->link, each->unanswered->pdata[i]);
}

static void on_redial(void *context)
{
	static const GError silent = { .message = "its shepherd has not started" };
	branches *self = context;
	/* Then the step is waiting until its node can launch, however long that takes. */
	if (self->reached_agent && !self->ending)
		self->timeout_us = g_get_monotonic_time() + REDIAL_TIMEOUT_US;
	self->reached_agent = false;
	bool too_late = g_get_monotonic_time() >= self->timeout_us;
	FOR_POINTERS (branch *, each, self->all) {
		if (!each->unanswered)
			continue;
		if (too_late && (self->ending || !each->link))
			lose(each, each->link ? &silent : each->dial_error);
		else if (!each->link)
			connect_branch(each);
		/* An agent holds a dial to a step that it does not know, so only the time ends it.
		 */
		if (self->ending && each->unanswered)
			loop_timer_after(self->redial, REDIAL_PAUSE_MS);
	}
}

static void on_silence(void *context)
{
	const branches *self = context;
	for (guint i = 0; !self->ending && i < self->all->len; i++) {
		branch *each = self->all->pdata[i];
		if (!each->unanswered)
			continue;
		StepKey key = plan_step_key(self->step, each->node);
		g_autofree char *text =
			g_strdup_printf("StepId=%u.%u waits for an answer from %s", key.job,
					key.step, self->step->node_names[each->node]);
		Notice notice = { MESSAGE_OF(notice), .text = text };
		self->handlers->received(self->context, each, MESSAGE(NOTICE, notice, &notice));
		return;
	}
}

static void dial(branches *self, uint32_t node)
{
	branch *added = NEW(branch, self, node);
	added->unanswered = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_ptr_array_add(self->all, added);
	self->unfinished++;
	if (!self->ending)
		self->timeout_us = g_get_monotonic_time() + REDIAL_TIMEOUT_US;
	loop_timer_after(self->silence, NODE_SILENCE_MS);
	connect_branch(added);
	Launch launch = *self->step->launch;
	launch.node = node;
	send_message(added, MESSAGE(LAUNCH, launch, &launch));
	if (self->input_ended)
		send_message(added, MESSAGE(INPUT, input, &(Input)INPUT__INIT));
}

void branches_expect_end(branches *self)
{
	if (self->ending)
		return;
	self->ending = true;
	self->timeout_us = g_get_monotonic_time() + ENDING_TIMEOUT_US;
	loop_timer_after(self->redial, REDIAL_PAUSE_MS);
}

static void branch_free(void *data)
{
	branch *each = data;
	link_abort(each->link);
	g_clear_pointer(&each->unanswered, g_ptr_array_unref);
	g_clear_error(&each->dial_error);
	g_free(each);
}

branches *branches_open(uv_loop_t *loop, const plan *step, uint32_t first, uint32_t count,
			const branch_handlers *handlers, void *context)
{
	branches *self = NEW(branches, loop, step, handlers, context,
			     g_ptr_array_new_with_free_func(branch_free));
	self->redial = loop_timer_new(loop, on_redial, self);
	self->silence = loop_timer_new(loop, on_silence, self);
	for (uint32_t i = 0; i < count; i++)
		dial(self, first + i);
	return self;
}

void branches_free(branches *self)
{
	if (!self)
		return;
	loop_timer_free(self->redial);
	loop_timer_free(self->silence);
	g_ptr_array_unref(self->all);
	g_free(self);
}

bool branches_await_first_answer(const branches *self)
{
	return self->all->len == 1 && ((const branch *)self->all->pdata[0])->unanswered;
}

bool branches_finished(const branches *self)
{
	return self->unfinished == 0;
}

void branches_send(branches *self, const Message *message, const branch *except)
{
	if (!self->unfinished)
		return;
	if (message->body_case == MESSAGE__BODY_TERMINATE)
		branches_expect_end(self);
	g_autoptr(GBytes) frame = frame_encode(message);
	FOR_POINTERS (const branch *, each, self->all) {
		if (each != except)
			send_frame(each, frame);
	}
}

bool branches_route(branches *self, uint32_t node, const Message *message)
{
	/* From the last, so that a child that was dialled in its parent's place comes first. */
	for (guint i = self->all->len; i-- > 0;) {
		const branch *each = self->all->pdata[i];
		if (tree_contains(each->node, node, self->step->launch->tree_width)) {
			send_message(each, message);
			return true;
		}
	}
	return false;
}

void branches_send_input(branches *self, const void *data, size_t size)
{
	Input input = { MESSAGE_OF(input), .data = (ProtobufCBinaryData){ size, (uint8_t *)data } };
	branches_relay_input(self, &input);
}

void branches_relay_input(branches *self, const Input *input)
{
	size_t size = input->data.len;
	branches_send(self, MESSAGE(INPUT, input, (Input *)input), NULL);
	self->input_ended |= size == 0;
	FOR_POINTERS (branch *, each, self->all)
		each->input_backlog += each->link || each->unanswered ? size : 0;
}

size_t branches_input_backlog(const branches *self)
{
	size_t most = 0;
	for (guint i = 0; i < self->all->len; i++)
		most = MAX(most, ((const branch *)self->all->pdata[i])->input_backlog);
	return most;
}

void branch_credit(branch *from, uint32_t stream, size_t bytes)
{
	Credit credit = { MESSAGE_OF(credit), .stream = stream, .bytes = (uint32_t)bytes };
	link_send(from->link, MESSAGE(CREDIT, credit, &credit));
}
