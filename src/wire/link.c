#include "wire/link.h"

#include <string.h>

#include "base/limits.h"
#include "wire/frame.h"

#define READ_BYTES (128 * KIB)

struct wire_link {
	uv_pipe_t pipe;
	const link_handlers *handlers; /* NULL once closed */
	void *context;
	GByteArray *partial; /* the start of a frame; an idle link holds no buffer */
	unsigned writes;
};

typedef struct {
	uv_write_t request;
	GBytes *frame;
} queued_write;

static void on_closed(uv_handle_t *handle)
{
	wire_link *link = handle->data;
	g_clear_pointer(&link->partial, g_byte_array_unref);
	g_free(link);
}

static void close_handle(wire_link *link)
{
	if (!uv_is_closing((uv_handle_t *)&link->pipe))
		uv_close((uv_handle_t *)&link->pipe, on_closed);
}

static void report_broken(wire_link *link, const GError *why)
{
	uv_read_stop((uv_stream_t *)&link->pipe);
	if (link->handlers)
		link->handlers->broken(link->context, why);
}

/* Hands over the whole frames in `data`, and sets *used to their size. */
static bool deliver(wire_link *link, const uint8_t *data, size_t size, size_t *used, GError **error)
{
	for (*used = 0; link->handlers && size - *used >= FRAME_HEADER_BYTES;) {
		size_t frame_size = 0;
		if (!frame_measure(data + *used, &frame_size, error))
			return false;
		if (size - *used < frame_size)
			break;
		g_autoptr(arena) pool = arena_new();
		Message *message = frame_decode(pool, data + *used, frame_size, error);
		if (!message)
			return false;
		*used += frame_size;
		link->handlers->received(link->context, message);
	}
	return true;
}

static bool take_bytes(wire_link *link, const uint8_t *data, size_t size, GError **error)
{
	if (link->partial) {
		g_byte_array_append(link->partial, data, (guint)size);
		data = link->partial->data;
		size = link->partial->len;
	}
	size_t used = 0;
	if (!deliver(link, data, size, &used, error))
		return false;
	if (used == size)
		g_clear_pointer(&link->partial, g_byte_array_unref);
	else if (!link->partial)
		link->partial =
			g_byte_array_append(g_byte_array_new(), data + used, (guint)(size - used));
	else if (used)
		g_byte_array_remove_range(link->partial, 0, (guint)used);
	return true;
}

/* One buffer serves every link, because bytes are used or copied before the next read. */
static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
	static char shared[READ_BYTES];
	*buffer = uv_buf_init(shared, sizeof(shared));
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
	wire_link *link = stream->data;
	g_autoptr(GError) error = NULL;
	if (size < 0)
		fail(&error, ERROR_UNREACHABLE, "%s",
		     size == UV_EOF ? "the connection was closed" : uv_strerror((int)size));
	else if (link->handlers)
		take_bytes(link, (const uint8_t *)buffer->base, (size_t)size, &error);
	if (error)
		report_broken(link, error);
}

wire_link *link_open(uv_loop_t *loop, int socket, const link_handlers *handlers, void *context)
{
	wire_link *link = g_new0(wire_link, 1);
	link->handlers = handlers;
	link->context = context;
	uv_pipe_init(loop, &link->pipe, 0);
	link->pipe.data = link;
	int status = uv_pipe_open(&link->pipe, socket);
	g_assert(status == 0);
	uv_read_start((uv_stream_t *)&link->pipe, lend_buffer, on_read);
	return link;
}

void link_hand_over(wire_link *link, const link_handlers *handlers, void *context)
{
	link->handlers = handlers;
	link->context = context;
}

void link_close(wire_link *link)
{
	if (!link)
		return;
	/* Reading goes on, to no handler, so that a peer that writes before it reads is not stuck.
	 */
	link->handlers = NULL;
	if (!link->writes)
		close_handle(link);
}

void link_abort(wire_link *link)
{
	if (!link)
		return;
	link->handlers = NULL;
	close_handle(link);
}

/* A failed write is left to the reading side, which first delivers what the peer did send. */
static void on_written(uv_write_t *request, int status)
{
	wire_link *link = request->handle->data;
	g_autofree queued_write *write = (queued_write *)request;
	g_bytes_unref(write->frame);
	if (--link->writes)
		return;
	if (!link->handlers)
		close_handle(link);
	else if (link->handlers->drained)
		link->handlers->drained(link->context);
}

void link_send_frame(wire_link *link, GBytes *frame)
{
	if (!link)
		return;
	uv_stream_t *stream = (uv_stream_t *)&link->pipe;
	ProtobufCBinaryData bytes = message_bytes(frame);
	uv_buf_t rest = uv_buf_init((char *)bytes.data, (unsigned)bytes.len);
	int sent = uv_try_write(stream, &rest, 1);
	if (sent == (int)bytes.len || (sent < 0 && sent != UV_EAGAIN))
		return;
	rest.base += MAX(sent, 0);
	rest.len -= (size_t)MAX(sent, 0);
	queued_write *write = g_new(queued_write, 1);
	if (uv_write(&write->request, stream, &rest, 1, on_written) < 0) {
		g_free(write);
		return;
	}
	write->frame = g_bytes_ref(frame);
	link->writes++;
}

void link_send(wire_link *link, const Message *message)
{
	g_autoptr(GBytes) frame = frame_encode(message);
	link_send_frame(link, frame);
}

size_t link_backlog(const wire_link *link)
{
	return uv_stream_get_write_queue_size((const uv_stream_t *)&link->pipe);
}
