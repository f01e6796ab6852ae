#include "cmd/slurm/srun/stream_writer.h"

#include <errno.h>

#include "base/file.h"

struct outlet {
	uv_async_t wake;
	GThread *thread; /* started by the first write */
	GAsyncQueue *to_write, *written;
	unsigned under_way;
	void (*callback)(void *context, const outlet_piece *piece);
	void *context;
};

static void *write_pieces(void *data)
{
	outlet *self = data;
	for (;;) {
		outlet_piece *piece = g_async_queue_pop(self->to_write);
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
	outlet *self = (outlet *)handle;
	for (outlet_piece *piece = NULL; (piece = g_async_queue_try_pop(self->written));) {
		self->under_way--;
		self->callback(self->context, piece);
		g_bytes_unref(piece->data);
		g_free(piece);
	}
}

outlet *outlet_new(uv_loop_t *loop, void (*written)(void *context, const outlet_piece *piece),
		   void *context)
{
	outlet *self = g_new(outlet, 1);
	*self = (outlet){ .to_write = g_async_queue_new(),
			  .written = g_async_queue_new(),
			  .callback = written,
			  .context = context };
	uv_async_init(loop, &self->wake, on_wake);
	return self;
}

void outlet_write(outlet *self, outlet_piece piece)
{
	if (!self->thread)
		self->thread = g_thread_new("output", write_pieces, self);
	self->under_way++;
	g_async_queue_push(self->to_write, g_memdup2(&piece, sizeof(piece)));
}

bool outlet_is_idle(const outlet *self)
{
	return self->under_way == 0;
}
