/* srun's standard streams: a thread that reads its input, threads that write the tasks' output,
 * and the console that joins them to the step tree. */
#include "cmd/slurm/srun/console.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slurm/srun/terminal.h"

#define BACKGROUND_PAUSE_US 200000

struct stdin_reader {
	uv_async_t wake;
	uv_sem_t wanted, filled;
	GThread *thread; /* NULL if there is nothing to read */
	int fd;
	bool asked; /* stays set after the end */
	size_t size;
	char data[STREAM_CHUNK_BYTES];
	void (*received)(void *context, const void *data, size_t size);
	void *context;
};

/* With SIGTTIN blocked, reading the terminal from the background fails instead of stopping srun. */
static bool is_in_background(int fd)
{
	pid_t foreground = tcgetpgrp(fd);
	return foreground > 0 && foreground != getpgrp();
}

static size_t read_piece(stdin_reader *self)
{
	for (;;) {
		ssize_t got = read(self->fd, self->data, sizeof(self->data));
		if (got >= 0)
			return (size_t)got;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = self->fd, .events = POLLIN }, 1, -1);
		else if (errno == EIO && is_in_background(self->fd))
			g_usleep(BACKGROUND_PAUSE_US);
		else if (errno != EINTR)
			return 0;
	}
}

static void *read_pieces(void *data)
{
	stdin_reader *self = data;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	for (;;) {
		uv_sem_wait(&self->wanted);
		self->size = read_piece(self);
		uv_sem_post(&self->filled);
		uv_async_send(&self->wake);
	}
	return NULL;
}

static void on_piece_read(uv_async_t *handle)
{
	stdin_reader *self = (stdin_reader *)handle;
	if (uv_sem_trywait(&self->filled) != 0)
		return;
	self->asked = self->size == 0;
	self->received(self->context, self->data, self->size);
}

/* As in every batch job. */
static bool is_null_device(int fd)
{
	struct stat file;
	return fstat(fd, &file) == 0 && S_ISCHR(file.st_mode) && file.st_rdev == makedev(1, 3);
}

stdin_reader *stdin_reader_new(uv_loop_t *loop, int fd,
			       void (*received)(void *context, const void *data, size_t size),
			       void *context)
{
	stdin_reader *self = g_new0(stdin_reader, 1);
	self->fd = fd;
	self->received = received;
	self->context = context;
	uv_async_init(loop, &self->wake, on_piece_read);
	uv_sem_init(&self->wanted, 0);
	uv_sem_init(&self->filled, 0);
	if (!is_null_device(fd))
		self->thread = g_thread_new("input", read_pieces, self);
	return self;
}

void stdin_reader_request(stdin_reader *self)
{
	if (self->asked)
		return;
	self->asked = true;
	uv_sem_post(self->thread ? &self->wanted : &self->filled);
	if (!self->thread)
		uv_async_send(&self->wake);
}

/* Writes to a descriptor that may block for as long as its reader likes, on a thread of its own.
 * Making it non-blocking instead would change it for every process that shares it. */

typedef struct {
	int fd;
	void *tag;
	uint32_t stream;
	GBytes *data;
	int error; /* errno, if it was not written */
} stream_writer_piece;

typedef struct {
	uv_async_t wake;
	GThread *thread; /* started by the first write */
	GAsyncQueue *to_write, *written;
	unsigned under_way;
	void (*callback)(void *context, const stream_writer_piece *piece);
	void *context;
} stream_writer;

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
