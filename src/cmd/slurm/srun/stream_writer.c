#include "cmd/slurm/srun/stream_writer.h"

#include <errno.h>

#include "base/file.h"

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

stream_writer *stream_writer_new(uv_loop_t *loop,
				 void (*written)(void *context, const stream_writer_piece *piece),
				 void *context)
{
	stream_writer *self = g_new(stream_writer, 1);
	*self = (stream_writer){ .to_write = g_async_queue_new(),
				 .written = g_async_queue_new(),
				 .callback = written,
				 .context = context };
	uv_async_init(loop, &self->wake, on_wake);
	return self;
}

void stream_writer_write(stream_writer *self, stream_writer_piece piece)
{
	if (!self->thread)
		self->thread = g_thread_new("output", write_pieces, self);
	self->under_way++;
	g_async_queue_push(self->to_write, g_memdup2(&piece, sizeof(piece)));
}

bool stream_writer_is_idle(const stream_writer *self)
{
	return self->under_way == 0;
}
