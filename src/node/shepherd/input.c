/* srun's standard input, on its way to this node's tasks and to its children. */
#include <errno.h>
#include <unistd.h>

#include "node/shepherd/internal.h"

struct input_writer {
	shepherd *shepherd;
	loop_watch *pipe; /* NULL once closed */
	GQueue chunks;    /* GBytes, shared with the other feeds */
	size_t written;   /* of the first */
	size_t backlog;
};

void input_writer_close(input_writer *sink)
{
	if (!sink)
		return;
	g_clear_pointer(&sink->pipe, loop_watch_free);
	g_queue_clear_full(&sink->chunks, (GDestroyNotify)g_bytes_unref);
	sink->backlog = 0;
}

static void flush(input_writer *sink)
{
	while (sink->chunks.length) {
		ProtobufCBinaryData chunk = message_bytes(g_queue_peek_head(&sink->chunks));
		ssize_t written = TEMP_FAILURE_RETRY(write(loop_watch_fd(sink->pipe),
							   chunk.data + sink->written,
							   chunk.len - sink->written));
		if (written < 0 && errno == EAGAIN)
			break;
		if (written < 0) {
			input_writer_close(sink);
			return;
		}
		sink->backlog -= (size_t)written;
		sink->written += (size_t)written;
		if (sink->written == chunk.len) {
			g_bytes_unref(g_queue_pop_head(&sink->chunks));
			sink->written = 0;
		}
	}
	if (!sink->chunks.length && sink->shepherd->input_ended)
		input_writer_close(sink);
	else
		loop_watch_set(sink->pipe, sink->chunks.length ? UV_WRITABLE : 0);
}

static void on_writable(void *context)
{
	input_writer *sink = context;
	flush(sink);
	input_review(sink->shepherd);
}

input_writer *input_writer_new(shepherd *self, int pipe)
{
	input_writer *made = arena_array(self->pool, input_writer, 1);
	made->shepherd = self;
	made->pipe = loop_watch_new(self->loop, pipe, 0, on_writable, made);
	return made;
}

void input_distribute(shepherd *self, const Input *input)
{
	if (self->input_ended)
		return;
	size_t size = input->data.len;
	g_autoptr(GBytes) chunk = g_bytes_new(input->data.data, size);
	branches_relay_input(self->children, input);
	self->input_ended = size == 0;
	for (uint32_t i = 0; i < self->task_count; i++) {
		input_writer *sink = self->tasks[i].input_writer;
		if (!sink || !sink->pipe || (input->has_rank && input->rank != self->tasks[i].rank))
			continue;
		if (size)
			g_queue_push_tail(&sink->chunks, g_bytes_ref(chunk));
		sink->backlog += size;
		flush(sink);
	}
}

void input_receive(shepherd *self, const Input *input)
{
	self->input_received += input->data.len;
	input_distribute(self, input);
	input_review(self);
}

static size_t longest_backlog(const shepherd *self)
{
	size_t backlog = branches_input_backlog(self->children);
	for (uint32_t i = 0; i < self->task_count; i++) {
		if (self->tasks[i].input_writer)
			backlog = MAX(backlog, self->tasks[i].input_writer->backlog);
	}
	return backlog;
}

/* A backlog may hold sattach's bytes too, which only makes the parent's credit come later. */
void input_review(shepherd *self)
{
	size_t owed = self->input_received - self->input_credited;
	if (!self->children || (!owed && !self->sattach_clients.length))
		return;
	size_t backlog = longest_backlog(self);
	if (backlog < STREAM_WINDOW_BYTES)
		sattach_credit_input(self);
	if (backlog >= owed)
		return;
	Credit credit = CREDIT__INIT;
	credit.stream = STDIN_FILENO;
	credit.bytes = (uint32_t)(owed - backlog);
	self->input_credited += credit.bytes;
	tree_send_up(self, MESSAGE(CREDIT, credit, &credit));
}
