#include "cmd/slurm/srun/console.h"

#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/file.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slurm/srun/stdin_reader.h"
#include "cmd/slurm/srun/terminal.h"

/* Writes to a descriptor that may block for as long as its reader likes, on a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it. */

typedef struct stream_writer stream_writer;

typedef struct {
	int fd;
	void *tag;
	uint32_t stream;
	GBytes *data;
	int error; /* errno, if it was not written */
} stream_writer_piece;

struct stream_writer {
	uv_async_t wake;
	GThread *thread; /* started by the first write */
	GAsyncQueue *to_write, *written;
	unsigned under_way;
	void (*callback)(void *context, const stream_writer_piece *piece);
	void *context;
};

static void *write_pieces(void *data)
{
	stream_writer *self = data;
	for (;;) {
		stream_writer_piece *piece = g_async_queue_pop(self->to_write);
		size_t size = 0;
		const void *bytes = g_bytes_get_data(piece->data, &size);
		piece->error = file_write_all(piece->fd, bytes, size) ? 0 : errno;
		g_async_queue_push(self->written, piece);
		uv_async_send(&self->wake);
	}
	return NULL;
}

static void on_wake(uv_async_t *handle)
{
	stream_writer *self = (stream_writer *)handle;
	for (stream_writer_piece *piece = NULL; (piece = g_async_queue_try_pop(self->written));) {
		self->under_way--;
		self->callback(self->context, piece);
		g_bytes_unref(piece->data);
		g_free(piece);
	}
}

/* `written` is called from the loop for each piece, in order. A writer lasts until the process
 * exits, because its thread cannot be interrupted. */
static stream_writer *
stream_writer_new(uv_loop_t *loop, void (*written)(void *context, const stream_writer_piece *piece),
		  void *context)
{
	stream_writer *self =
		NEW(stream_writer, .to_write = g_async_queue_new(), .written = g_async_queue_new(),
		    .callback = written, .context = context);
	uv_async_init(loop, &self->wake, on_wake);
	return self;
}

/* Takes over the piece's data. */
static void stream_writer_write(stream_writer *self, stream_writer_piece piece)
{
	if (!self->thread)
		self->thread = g_thread_new("output", write_pieces, self);
	self->under_way++;
	g_async_queue_push(self->to_write, g_memdup2(&piece, sizeof(piece)));
}

static bool stream_writer_is_idle(const stream_writer *self)
{
	return self->under_way == 0;
}

struct console {
	branches *tree; /* NULL once closed */
	int streams[3];
	stdin_reader *input;
	/* Streams that go to the same file share a writer, so that they keep their order. */
	stream_writer *writers[3], *messages;
	int error;
	void (*changed)(void *context);
	void *context;
};

static void on_written(void *context, const stream_writer_piece *piece)
{
	console *self = context;
	if (!self->tree)
		return;
	bool fails_first = piece->tag && piece->error && !self->error;
	if (fails_first)
		self->error = piece->error;
	if (piece->tag)
		branch_credit(piece->tag, piece->stream, g_bytes_get_size(piece->data));
	if (fails_first || console_is_idle(self))
		self->changed(self->context);
}

static void on_input(void *context, const void *data, size_t size)
{
	console *self = context;
	if (!self->tree)
		return;
	branches_send_input(self->tree, data, size);
	console_review_input(self);
}

static void write_message(void *context, const char *line, size_t size)
{
	console *self = context;
	GString *text = g_string_new_len(line, (gssize)size);
	if (terminal_is_raw() && isatty(STDERR_FILENO))
		g_string_replace(text, "\n", "\r\n", 0);
	stream_writer_write(
		self->messages,
		(stream_writer_piece){ STDERR_FILENO, .data = g_string_free_to_bytes(text) });
}

static bool same_file(int a, int b)
{
	struct stat first;
	struct stat second;
	return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* By default malloc gives each window of output back to the kernel, and faults it in again. */
static void keep_freed_memory(void)
{
	mallopt(M_TRIM_THRESHOLD, 16 * STREAM_WINDOW_BYTES);
	mallopt(M_MMAP_THRESHOLD, 4 * STREAM_WINDOW_BYTES);
}

console *console_open(uv_loop_t *loop, const int streams[3], branches *tree,
		      void (*changed)(void *context), void *context)
{
	keep_freed_memory();
	console *self = g_new(console, 1);
	*self = (console){
		tree, { streams[0], streams[1], streams[2] }, .changed = changed, .context = context
	};
	self->messages = stream_writer_new(loop, on_written, self);
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
		stream_writer **chosen = &self->writers[stream];
		if (same_file(streams[stream], STDERR_FILENO))
			*chosen = self->messages;
		else if (stream == STDERR_FILENO &&
			 same_file(streams[stream], streams[STDOUT_FILENO]))
			*chosen = self->writers[STDOUT_FILENO];
		else
			*chosen = stream_writer_new(loop, on_written, self);
	}
	report_redirect(write_message, self);
	if (streams[STDIN_FILENO] >= 0)
		self->input = stdin_reader_new(loop, streams[STDIN_FILENO], on_input, self);
	console_review_input(self);
	return self;
}

void console_close(console *self)
{
	report_redirect(NULL, NULL);
	self->tree = NULL;
}

void console_write(console *self, branch *from, const Output *output)
{
	stream_writer_write(
		self->writers[output->stream],
		(stream_writer_piece){ self->streams[output->stream], from, output->stream,
				       g_bytes_new(output->data.data, output->data.len) });
}

void console_review_input(console *self)
{
	if (self->input && !branches_finished(self->tree) &&
	    branches_input_backlog(self->tree) < STREAM_WINDOW_BYTES)
		stdin_reader_request(self->input);
}

bool console_is_idle(const console *self)
{
	return stream_writer_is_idle(self->messages) &&
	       stream_writer_is_idle(self->writers[STDOUT_FILENO]) &&
	       stream_writer_is_idle(self->writers[STDERR_FILENO]);
}

int console_error(const console *self)
{
	return self->error;
}
