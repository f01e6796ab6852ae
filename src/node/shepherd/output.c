/* Tasks' output: cut into whole lines, labelled, and sent up the tree as credit allows. Without
 * credit the pipes are not read, so a slow reader slows the tasks and nothing grows. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "node/launch/label.h"
#include "node/shepherd/internal.h"

/* What a pipe can hold at most, by default. A drain stops there, in case a child writes on. */
#define DRAIN_MAX_BYTES MIB

struct pump {
	shepherd *shepherd;
	uint32_t stream, rank;
	loop_watch *pipe; /* NULL after its end */
	int file;
	char *label; /* or NULL */
	bool whole_lines, mid_line;
	GString *partial;
};

typedef struct {
	Output output;  /* owns its data */
	branch *origin; /* NULL if it is from this node */
} queued_output;

static bool is_stalled(const shepherd *self, uint32_t stream)
{
	return self->orphaned || self->upstreams[stream].in_flight >= STREAM_WINDOW_BYTES;
}

static void review_pumps(shepherd *self, uint32_t stream)
{
	int events = self->upstreams[stream].waiting.length ? 0 : UV_READABLE;
	for (uint32_t i = 0; i < self->task_count; i++) {
		pump *each = self->tasks[i].pumps[stream];
		if (each && each->pipe && each->file < 0)
			loop_watch_set(each->pipe, events);
	}
}

static void transmit(shepherd *self, const Output *output, branch *origin)
{
	tree_send_up(self, MESSAGE(OUTPUT, output, (Output *)output));
	self->upstreams[output->stream].in_flight += self->parent ? output->data.len : 0;
	if (origin)
		branch_credit(origin, output->stream, output->data.len);
}

static void send_up(shepherd *self, const Output *output, branch *origin)
{
	GQueue *waiting = &self->upstreams[output->stream].waiting;
	if (!waiting->length && !is_stalled(self, output->stream)) {
		transmit(self, output, origin);
		return;
	}
	queued_output *added = g_new(queued_output, 1);
	*added = (queued_output){ *output, origin };
	added->output.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&output__descriptor);
	added->output.data.data = g_memdup2(output->data.data, output->data.len);
	g_queue_push_tail(waiting, added);
	if (waiting->length == 1)
		review_pumps(self, output->stream);
}

static Output output_of(uint32_t stream, const char *data, size_t size)
{
	Output output = OUTPUT__INIT;
	output.stream = stream;
	output.data = (ProtobufCBinaryData){ size, (uint8_t *)data };
	return output;
}

static void send_waiting(shepherd *self, uint32_t stream)
{
	GQueue *waiting = &self->upstreams[stream].waiting;
	if (!waiting->length)
		return;
	while (waiting->length && !is_stalled(self, stream)) {
		g_autofree queued_output *next = g_queue_pop_head(waiting);
		transmit(self, &next->output, next->origin);
		g_free(next->output.data.data);
	}
	if (!waiting->length)
		review_pumps(self, stream);
}

void output_relay(shepherd *self, branch *from, const Output *output)
{
	send_up(self, output, from);
}

void output_credit(shepherd *self, const Credit *credit)
{
	if (credit->stream != STDOUT_FILENO && credit->stream != STDERR_FILENO)
		return;
	upstream *up = &self->upstreams[credit->stream];
	up->in_flight -= MIN(up->in_flight, credit->bytes);
	send_waiting(self, credit->stream);
}

void output_restart(shepherd *self)
{
	for (uint32_t stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
		self->upstreams[stream].in_flight = 0;
		send_waiting(self, stream);
	}
}

bool output_is_sent(const shepherd *self)
{
	return !self->orphaned && !self->upstreams[STDOUT_FILENO].waiting.length &&
	       !self->upstreams[STDERR_FILENO].waiting.length;
}

void output_note(shepherd *self, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_autoptr(GString) line = g_string_new("slurmstepd: error: ");
	text_append_printable(line, message);
	g_string_append_c(line, '\n');
	Output output = output_of(STDERR_FILENO, line->str, line->len);
	if (self->notes >= 0)
		file_write_all(self->notes, line->str, line->len);
	else
		send_up(self, &output, NULL);
}

static void deliver(pump *self, const char *data, size_t size)
{
	if (self->file >= 0) {
		if (file_write_all(self->file, data, size))
			return;
		/* The rest goes to srun, so that it is not lost. */
		output_note(self->shepherd, "cannot write to an output file: %s",
			    g_strerror(errno));
		self->file = -1;
	}
	Output output = output_of(self->stream, data, size);
	message_set(&output, rank, self->rank);
	send_up(self->shepherd, &output, NULL);
}

static void emit(pump *self, const char *data, size_t size)
{
	if (!size)
		return;
	if (!self->label) {
		deliver(self, data, size);
		return;
	}
	g_autoptr(GString) labelled = g_string_sized_new(size + size / 4);
	label_lines(labelled, self->label, data, size, &self->mid_line);
	deliver(self, labelled->str, labelled->len);
}

static void take(pump *self, const char *data, size_t size)
{
	if (!self->whole_lines) {
		emit(self, data, size);
		return;
	}
	GString *held = g_string_append_len(self->partial, data, (gssize)size);
	const char *newline = memrchr(held->str, '\n', held->len);
	size_t whole = newline ? (size_t)(newline + 1 - held->str) : 0;
	if (held->len - whole >= STREAM_CHUNK_BYTES)
		whole = held->len;
	emit(self, held->str, whole);
	g_string_erase(held, 0, (gssize)whole);
}

static void finish(pump *self)
{
	g_clear_pointer(&self->pipe, loop_watch_free);
	if (self->label && (self->partial->len || self->mid_line))
		g_string_append_c(self->partial, '\n');
	emit(self, self->partial->str, self->partial->len);
}

/* Returns how much it read. A pseudo-terminal ends with an error, not with 0. */
static size_t read_once(pump *self)
{
	char chunk[STREAM_CHUNK_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(read(loop_watch_fd(self->pipe), chunk, sizeof(chunk)));
	if (got > 0)
		take(self, chunk, (size_t)got);
	else if (got == 0 || errno != EAGAIN)
		finish(self);
	return (size_t)MAX(got, 0);
}

static void on_readable(void *context)
{
	read_once(context);
}

void output_drain(pump *source, bool last)
{
	size_t got = 1;
	for (size_t total = 0; source && source->pipe && got && total < DRAIN_MAX_BYTES;
	     total += got)
		got = read_once(source);
	if (last && source && source->pipe)
		finish(source);
}

pump *output_pump_new(shepherd *self, const task *own, uint32_t stream, int pipe, int file)
{
	const Streams *streams = self->spec->streams;
	uint32_t task_count = self->plan->task_count;
	pump *made = arena_array(self->pool, pump, 1);
	*made = (pump){ self, stream, own->rank, .file = file, .partial = g_string_new(NULL) };
	made->pipe = loop_watch_new(self->loop, pipe, UV_READABLE, on_readable, made);
	if (own->on_terminal)
		return made;
	/* The lines of several tasks must not be mixed. A lone task's prompt shows at once. */
	made->whole_lines = !streams->unbuffered && (task_count > 1 || streams->label);
	if (streams->label)
		made->label = label_format(own->rank, task_count);
	return made;
}
