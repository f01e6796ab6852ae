/* The tasks' standard streams: input on its way down the step tree, output on its way up, and
 * opening what each stream is connected to. */
#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "node/launch/label.h"
#include "node/launch/pattern.h"
#include "node/shepherd/internal.h"

/* srun's standard input, on its way to this node's tasks and to its children. */

struct input_writer {
	shepherd *shepherd;
	loop_watch *pipe; /* NULL once closed */
	GQueue chunks;    /* GBytes, shared with the other writers */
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

/* A writer writes srun's standard input to a task's pipe. */
static input_writer *input_writer_new(shepherd *self, int pipe)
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
	Credit credit = { MESSAGE_OF(credit), .stream = STDIN_FILENO,
			  .bytes = (uint32_t)(owed - backlog) };
	self->input_credited += credit.bytes;
	tree_send_up(self, MESSAGE(CREDIT, credit, &credit));
}

/* Tasks' output: cut into whole lines, labelled, and sent up the tree as credit allows. Without
 * credit the pipes are not read, so a slow reader slows the tasks and nothing grows. */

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

void output_send(shepherd *self, const Output *output, branch *origin)
{
	GQueue *waiting = &self->upstreams[output->stream].waiting;
	if (!waiting->length && !is_stalled(self, output->stream)) {
		transmit(self, output, origin);
		return;
	}
	queued_output *added = NEW(queued_output, *output, origin);
	added->output.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&output__descriptor);
	added->output.data.data = g_memdup2(output->data.data, output->data.len);
	g_queue_push_tail(waiting, added);
	if (waiting->length == 1)
		review_pumps(self, output->stream);
}

static Output output_of(uint32_t stream, const char *data, size_t size)
{
	return (Output){ MESSAGE_OF(output), .stream = stream,
			 .data = (ProtobufCBinaryData){ size, (uint8_t *)data } };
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
	g_autofree char *message = FORMATTED(format);
	g_autoptr(GString) line = g_string_new("slurmstepd: error: ");
	text_append_printable(line, message);
	g_string_append_c(line, '\n');
	Output output = output_of(STDERR_FILENO, line->str, line->len);
	if (self->notes >= 0)
		file_write_all(self->notes, line->str, line->len);
	else
		output_send(self, &output, NULL);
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
	output_send(self->shepherd, &output, NULL);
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

/* A pump reads a task's pipe, and writes to `file`, or with -1 up the tree. */
static pump *output_pump_new(shepherd *self, const task *own, uint32_t stream, int pipe, int file)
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

/* What each of a task's standard streams is connected to: nothing, a file, srun, or a terminal. */

static char *expand(const shepherd *self, const task *own, const char *pattern)
{
	pattern_values values = { self->job, plan_step_id(self->step), self->spawn->node,
				  self->plan->launch->node, own->rank };
	return pattern_expand(pattern, &values, self->spec->work_dir);
}

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool check(int fd, GError **error)
{
	return fd >= 0 || fail_errno(error, "cannot open a task's streams");
}

static bool connect_nothing(task *own, int stream, GError **error)
{
	return check(own->streams[stream] = open("/dev/null", O_RDWR | O_CLOEXEC), error);
}

static bool open_input(shepherd *self, task *own, GError **error)
{
	const Streams *streams = self->spec->streams;
	int *fd = &own->streams[STDIN_FILENO];
	if (streams->has_input_rank && streams->input_rank != own->rank)
		return connect_nothing(own, STDIN_FILENO, error);
	if (streams->input) {
		g_autofree char *path = expand(self, own, streams->input);
		*fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
		return *fd >= 0 || fail_errno(error, "cannot read %s", path);
	}
	if (self->step->id == STEP_BATCH)
		return connect_nothing(own, STDIN_FILENO, error);
	int ends[2];
	if (!check(pipe2(ends, O_CLOEXEC), error))
		return false;
	*fd = ends[0];
	own->input_writer = input_writer_new(self, ends[1]);
	return true;
}

/* Each file is opened, and so truncated, once for all tasks and both streams. It stays open. */
static int open_file(shepherd *self, const task *own, const char *pattern, GError **error)
{
	if (!self->files)
		self->files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *path = expand(self, own, pattern);
	int fd = GPOINTER_TO_INT(g_hash_table_lookup(self->files, path));
	/* srun has already truncated a file that several nodes may write. */
	bool append = self->spec->streams->append ||
		      (self->step->id != STEP_BATCH && !pattern_varies(pattern));
	if (!fd && (fd = pattern_open_output(path, self->spec->work_dir, append, error)) >= 0)
		g_hash_table_insert(self->files, g_steal_pointer(&path), GINT_TO_POINTER(fd));
	return fd;
}

static bool open_terminal(int ends[2], const Terminal *size, GError **error)
{
	struct winsize window = { size ? (uint16_t)size->rows : 0,
				  size ? (uint16_t)size->columns : 0 };
	if (openpty(&ends[0], &ends[1], NULL, NULL, &window) < 0)
		return fail_errno(error, "cannot open a pseudo-terminal");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	return true;
}

/* The C library writes each line at once only to a terminal, so --unbuffered gives it a raw one. */
static bool open_channel(int ends[2], bool as_terminal, GError **error)
{
	if (!as_terminal || !open_terminal(ends, NULL, NULL))
		return check(pipe2(ends, O_CLOEXEC), error);
	struct termios modes;
	if (tcgetattr(ends[1], &modes) == 0) {
		cfmakeraw(&modes);
		tcsetattr(ends[1], TCSANOW, &modes);
	}
	return true;
}

static bool open_output(shepherd *self, task *own, int stream, GError **error)
{
	const Streams *streams = self->spec->streams;
	bool is_error = stream == STDERR_FILENO;
	if (is_error ? streams->has_error_rank && streams->error_rank != own->rank
		     : streams->has_output_rank && streams->output_rank != own->rank)
		return connect_nothing(own, stream, error);
	bool follows_output = !streams->error && self->step->id == STEP_BATCH;
	const char *pattern = is_error && !follows_output ? streams->error : streams->output;
	int file = pattern ? open_file(self, own, pattern, error) : -1;
	if (pattern && file < 0)
		return false;
	if (is_error && self->step->id == STEP_BATCH)
		self->notes = file;
	if (file >= 0 && !streams->label && !streams->unbuffered)
		return check(own->streams[stream] = duplicate(file), error);
	int ends[2];
	if (!open_channel(ends, streams->unbuffered && !is_error, error))
		return false;
	own->streams[stream] = ends[1];
	own->pumps[stream] = output_pump_new(self, own, (uint32_t)stream, ends[0], file);
	return true;
}

/* Under --pty task 0 has the terminal, and the others have no streams. */
static bool open_interactive(shepherd *self, task *own, GError **error)
{
	if (own->rank > 0)
		return connect_nothing(own, STDIN_FILENO, error) &&
		       connect_nothing(own, STDOUT_FILENO, error) &&
		       connect_nothing(own, STDERR_FILENO, error);
	int ends[2];
	if (!open_terminal(ends, self->plan->launch->terminal, error))
		return false;
	auto_close int slave = ends[1];
	self->terminal = ends[0];
	own->on_terminal = true;
	for (int i = 0; i <= STDERR_FILENO; i++) {
		if (!check(own->streams[i] = duplicate(slave), error))
			return false;
	}
	int to_read = duplicate(self->terminal);
	int to_write = duplicate(self->terminal);
	if (!check(MIN(to_read, to_write), error))
		return false;
	own->pumps[STDOUT_FILENO] = output_pump_new(self, own, STDOUT_FILENO, to_read, -1);
	own->input_writer = input_writer_new(self, to_write);
	return true;
}

/* Output comes first, so that a batch job's log can say that its input is missing. */
bool streams_open(shepherd *self, task *own, GError **error)
{
	if (self->plan->launch->terminal)
		return open_interactive(self, own, error);
	return open_output(self, own, STDOUT_FILENO, error) &&
	       open_output(self, own, STDERR_FILENO, error) && open_input(self, own, error);
}

void streams_resize(shepherd *self, const Terminal *size)
{
	struct winsize window = { (uint16_t)size->rows, (uint16_t)size->columns };
	if (self->terminal >= 0)
		ioctl(self->terminal, TIOCSWINSZ, &window);
}
