/* sattach's end in the step. Everything for srun passes the first node, so a client there sees the
 * whole step over one link. The step never waits for one: what it is too slow for, it misses. */
#include <unistd.h>

#include "node/shepherd/internal.h"
#include "wire/schema.h"

#define SATTACH_MAX_CLIENTS 16
#define RECENT_MAX_BYTES (64 * KIB)
#define BACKLOG_MAX_BYTES (4 * MIB)
/* About what it takes to queue a frame, which is most of the cost of a short line. */
#define FRAME_OVERHEAD_BYTES 256
#define LINGER_MS 5000

typedef struct {
	shepherd *shepherd;
	wire_link *link;
	bool wants_layout, welcomed;
	size_t backlog_cost; /* of what was sent since the link was last idle */
	uint64_t skipped;
	size_t input_owed;
} sattach_client;

static size_t cost_of(GBytes *frame)
{
	return g_bytes_get_size(frame) + FRAME_OVERHEAD_BYTES;
}

static void admit_gap(sattach_client *each)
{
	Skipped gap = { MESSAGE_OF(skipped), .bytes = each->skipped };
	each->skipped = 0;
	if (gap.bytes)
		link_send(each->link, MESSAGE(SKIPPED, skipped, &gap));
}

static void offer(sattach_client *each, GBytes *frame, size_t output_bytes)
{
	if (!link_backlog(each->link))
		each->backlog_cost = 0;
	if (each->backlog_cost >= BACKLOG_MAX_BYTES) {
		each->skipped += output_bytes;
		return;
	}
	admit_gap(each);
	link_send_frame(each->link, frame);
	each->backlog_cost += cost_of(frame);
}

static void remember(shepherd *self, GBytes *frame)
{
	g_queue_push_tail(&self->recent_output, g_bytes_ref(frame));
	self->recent_cost += cost_of(frame);
	while (self->recent_cost - cost_of(self->recent_output.head->data) >= RECENT_MAX_BYTES) {
		g_autoptr(GBytes) oldest = g_queue_pop_head(&self->recent_output);
		self->recent_cost -= cost_of(oldest);
	}
}

void sattach_forward(shepherd *self, const Message *message, GBytes *frame)
{
	bool is_output = message->body_case == MESSAGE__BODY_OUTPUT;
	if ((!is_output && message->body_case != MESSAGE__BODY_TASKS_EXITED) || !self->plan ||
	    self->plan->launch->node != 0)
		return;
	if (is_output)
		remember(self, frame);
	FOR_LIST (sattach_client *, each, self->sattach_clients.head) {
		if (each->welcomed)
			offer(each, frame, is_output ? message->output->data.len : 0);
	}
}

static void welcome(sattach_client *each)
{
	const shepherd *self = each->shepherd;
	const plan *whole = self->plan;
	Attached answer = { MESSAGE_OF(attached), .tasks = whole->task_count,
			    .on_terminal = whole->launch->terminal != NULL };
	answer.labelled = self->spec->streams->label && !answer.on_terminal;
	if (each->wants_layout) {
		answer.nodes = (char **)whole->node_names;
		answer.n_nodes = whole->node_count;
		answer.task_nodes = whole->task_nodes;
		answer.n_task_nodes = whole->task_count;
	}
	link_send(each->link, MESSAGE(ATTACHED, attached, &answer));
	each->welcomed = true;
	for (GList *place = self->recent_output.head; place; place = place->next)
		offer(each, place->data, 0);
}

void sattach_on_launch(shepherd *self)
{
	for (GList *place = self->sattach_clients.head; place; place = place->next)
		welcome(place->data);
}

void sattach_credit_input(shepherd *self)
{
	FOR_LIST (sattach_client *, each, self->sattach_clients.head) {
		Credit credit = { MESSAGE_OF(credit), .stream = STDIN_FILENO,
				  .bytes = (uint32_t)each->input_owed };
		each->input_owed = 0;
		if (credit.bytes)
			link_send(each->link, MESSAGE(CREDIT, credit, &credit));
	}
}

/* Only srun ends the tasks' input. */
static void on_message(void *context, Message *message)
{
	sattach_client *from = context;
	if (message->body_case != MESSAGE__BODY_INPUT || !message->input->data.len ||
	    !from->welcomed)
		return;
	from->input_owed += message->input->data.len;
	input_distribute(from->shepherd, message->input);
	input_review(from->shepherd);
}

static void on_broken(void *context, const GError *why)
{
	g_autofree sattach_client *gone = context;
	g_queue_remove(&gone->shepherd->sattach_clients, gone);
	link_abort(gone->link);
}

static void on_drained(void *context)
{
	admit_gap(context);
}

void sattach_add(shepherd *self, wire_link *link, const Attach *request)
{
	static const link_handlers handlers = { on_message, on_broken, on_drained };
	g_autoptr(GError) error = NULL;
	g_autofree char *unknown = schema_find_unknown(NULL, request);
	if (unknown)
		fail(&error, ERROR_PROTOCOL, "an earlier build runs the step, and does not know %s",
		     unknown);
	else if (self->sattach_clients.length >= SATTACH_MAX_CLIENTS)
		fail(&error, ERROR_FULL, "%d others are attached to the step", SATTACH_MAX_CLIENTS);
	if (error) {
		Failure failure = failure_from_error(error);
		link_send(link, MESSAGE(FAILURE, failure, &failure));
		link_close(link);
		return;
	}
	sattach_client *added = NEW(sattach_client, self, link, request->with_layout);
	link_hand_over(link, &handlers, added);
	g_queue_push_tail(&self->sattach_clients, added);
	if (self->plan)
		welcome(added);
}

static bool any_is_behind(const shepherd *self)
{
	for (GList *place = self->sattach_clients.head; place; place = place->next) {
		if (link_backlog(((const sattach_client *)place->data)->link))
			return true;
	}
	return false;
}

static void on_linger_over(void *context)
{
	shepherd *self = context;
	while (self->sattach_clients.length)
		on_broken(g_queue_peek_head(&self->sattach_clients), NULL);
}

void sattach_finish(shepherd *self)
{
	FOR_LIST (sattach_client *, each, self->sattach_clients.head) {
		admit_gap(each);
		link_send(each->link, MESSAGE_EMPTY(DONE, done));
	}
	if (!any_is_behind(self))
		return;
	/* For everybody else the step is over now. */
	control_hang_up(self);
	loop_timer_after(loop_timer_new(self->loop, on_linger_over, self), LINGER_MS);
	while (any_is_behind(self))
		uv_run(self->loop, UV_RUN_ONCE);
}
