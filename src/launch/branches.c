#include "launch/branches.h"

#include "base/loop.h"
#include "base/tree.h"
#include "wire/dial.h"
#include "wire/frame.h"
#include "wire/link.h"

struct branch {
	branches *owner;
	uint32_t node;
	wire_link *link;
	GError *dial_error; /* until it has been reported */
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
	loop_timer *report_failures;
};

static void dial(branches *self, uint32_t node);

static void finish(branch *each)
{
	g_clear_pointer(&each->link, link_abort);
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
	NodeLost lost = NODE_LOST__INIT;
	lost.node = each->node;
	lost.detail = why->message;
	self->handlers->received(self->context, each, MESSAGE(NODE_LOST, node_lost, &lost));
	self->handlers->progress(self->context);
}

static void on_broken(void *context, const GError *why)
{
	lose(context, why);
}

static void on_received(void *context, Message *message)
{
	branch *each = context;
	branches *self = each->owner;
	switch (message->body_case) {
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

static void on_report_failures(void *context)
{
	branches *self = context;
	for (guint i = 0; i < self->all->len; i++) {
		branch *each = self->all->pdata[i];
		g_autoptr(GError) why = g_steal_pointer(&each->dial_error);
		if (why)
			lose(each, why);
	}
}

static void dial(branches *self, uint32_t node)
{
	static const link_handlers handlers = { on_received, on_broken };
	branch *added = g_new(branch, 1);
	*added = (branch){ self, node };
	g_ptr_array_add(self->all, added);
	self->unfinished++;
	StepKey key = plan_step_key(self->step, node);
	int socket = dial_step(self->step->nodes[node].address, &key, &added->dial_error);
	if (socket < 0) {
		loop_timer_after(self->report_failures, 0);
		return;
	}
	added->link = link_open(self->loop, socket, &handlers, added);
	Launch launch = *self->step->launch;
	launch.node = node;
	link_send(added->link, MESSAGE(LAUNCH, launch, &launch));
	if (self->input_ended)
		link_send(added->link, MESSAGE(INPUT, input, &(Input)INPUT__INIT));
}

static void branch_free(void *data)
{
	branch *each = data;
	link_abort(each->link);
	g_clear_error(&each->dial_error);
	g_free(each);
}

branches *branches_open(uv_loop_t *loop, const plan *step, uint32_t first, uint32_t count,
			const branch_handlers *handlers, void *context)
{
	branches *self = g_new(branches, 1);
	*self = (branches){ loop, step, handlers, context,
			    g_ptr_array_new_with_free_func(branch_free) };
	self->report_failures = loop_timer_new(loop, on_report_failures, self);
	for (uint32_t i = 0; i < count; i++)
		dial(self, first + i);
	return self;
}

void branches_free(branches *self)
{
	if (!self)
		return;
	loop_timer_free(self->report_failures);
	g_ptr_array_unref(self->all);
	g_free(self);
}

bool branches_finished(const branches *self)
{
	return self->unfinished == 0;
}

void branches_send(branches *self, const Message *message, const branch *except)
{
	if (!self->unfinished)
		return;
	g_autoptr(GBytes) frame = frame_encode(message);
	for (guint i = 0; i < self->all->len; i++) {
		const branch *each = self->all->pdata[i];
		if (each != except)
			link_send_frame(each->link, frame);
	}
}

bool branches_route(branches *self, uint32_t node, const Message *message)
{
	/* From the last, so that a child that was dialled in its parent's place comes first. */
	for (guint i = self->all->len; i-- > 0;) {
		const branch *each = self->all->pdata[i];
		if (tree_contains(each->node, node, self->step->launch->tree_width)) {
			link_send(each->link, message);
			return true;
		}
	}
	return false;
}

void branches_send_input(branches *self, const void *data, size_t size)
{
	Input input = INPUT__INIT;
	input.data = (ProtobufCBinaryData){ size, (uint8_t *)data };
	branches_relay_input(self, &input);
}

void branches_relay_input(branches *self, const Input *input)
{
	size_t size = input->data.len;
	branches_send(self, MESSAGE(INPUT, input, (Input *)input), NULL);
	self->input_ended |= size == 0;
	for (guint i = 0; i < self->all->len; i++) {
		branch *each = self->all->pdata[i];
		each->input_backlog += each->link ? size : 0;
	}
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
	Credit credit = CREDIT__INIT;
	credit.stream = stream;
	credit.bytes = (uint32_t)bytes;
	link_send(from->link, MESSAGE(CREDIT, credit, &credit));
}
