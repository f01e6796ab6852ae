#include "wire/link.h"

#include "base/loop.h"
#include "wire/frame.h"
#include "wire/tcp.h"

#define READ_BYTES (128 * KIB)
/* A large frame is encrypted in pieces, because OpenSSL's buffer never shrinks. */
#define SEAL_BYTES (128 * KIB)
#define CHECKS_IN_SILENCE 4
#define CLOSING_CHECK_MS 50
/* A user whose large frames have taken all their room can still send small ones. */
#define SMALL_FRAME_BYTES (64 * KIB)
#define SMALL_FRAMES_ROOM (16 * MIB)
/* A frame of many tiny parts takes up to forty times its size once it is decoded. */
#define DECODED_MAX_BYTES (256 * MIB)

struct wire_link {
	uv_pipe_t pipe;
	const link_handlers *handlers; /* NULL once closed */
	void *context;
	GByteArray *partial; /* the start of a frame; an idle link holds no buffer */
	GByteArray *held;    /* frames that wait for link_uncork */
	unsigned writes;
	int write_error;    /* a failed connect is told once only, perhaps to a write */
	size_t *user_bytes; /* see link_charge */
	size_t reserved;    /* of those, for the whole of the partial frame */

	/* Over TCP. */
	tls_session *session;
	GByteArray *early; /* frames that wait for the handshake */
	loop_timer *watch;
	uint32_t silence_s;
	bool dials; /* it began with a preamble */
	bool heard, lingers;
};

static unsigned lingering_links;

typedef struct {
	uv_write_t request;
	GBytes *frame;
	size_t *user_bytes;
} queued_write;

static size_t cost_of(const queued_write *write)
{
	return sizeof(*write) + g_bytes_get_size(write->frame);
}

static void reserve(wire_link *link, size_t size)
{
	if (link->user_bytes)
		*link->user_bytes += size - link->reserved;
	link->reserved = link->user_bytes ? size : 0;
}

static void on_closed(uv_handle_t *handle)
{
	wire_link *link = handle->data;
	g_clear_pointer(&link->partial, g_byte_array_unref);
	g_clear_pointer(&link->early, g_byte_array_unref);
	tls_free(link->session);
	g_free(link);
}

static void close_handle(wire_link *link)
{
	if (uv_is_closing((uv_handle_t *)&link->pipe))
		return;
	lingering_links -= link->lingers;
	link_charge(link, NULL);
	g_clear_pointer(&link->watch, loop_timer_free);
	uv_close((uv_handle_t *)&link->pipe, on_closed);
}

static void close_if_sent(wire_link *link)
{
	if (!link->writes && (!link->watch || tcp_is_delivered(link_socket(link))))
		close_handle(link);
}

static void report_broken(wire_link *link, const GError *why)
{
	uv_read_stop((uv_stream_t *)&link->pipe);
	g_clear_pointer(&link->watch, loop_timer_free);
	if (link->handlers)
		link->handlers->broken(link->context, why);
	else if (link->session)
		close_handle(link);
}

/* A failed write is left to the reading side, which first delivers what the peer did send. */
static void on_written(uv_write_t *request, int status)
{
	wire_link *link = request->handle->data;
	g_autofree queued_write *write = (queued_write *)request;
	if (write->user_bytes)
		*write->user_bytes -= cost_of(write);
	g_bytes_unref(write->frame);
	if (status < 0 && !link->write_error)
		link->write_error = status;
	if (--link->writes)
		return;
	if (!link->handlers)
		close_if_sent(link);
	else if (link->handlers->drained)
		link->handlers->drained(link->context);
}

static void write_bytes(wire_link *link, GBytes *data)
{
	uv_stream_t *stream = (uv_stream_t *)&link->pipe;
	ProtobufCBinaryData bytes = message_bytes(data);
	uv_buf_t rest = uv_buf_init((char *)bytes.data, (unsigned)bytes.len);
	int sent = uv_try_write(stream, &rest, 1);
	bool failed = sent < 0 && sent != UV_EAGAIN;
	if (failed && !link->write_error)
		link->write_error = sent;
	if (failed || sent == (int)bytes.len)
		return;
	rest.base += MAX(sent, 0);
	rest.len -= (size_t)MAX(sent, 0);
	queued_write *write = g_new(queued_write, 1);
	if (uv_write(&write->request, stream, &rest, 1, on_written) < 0) {
		g_free(write);
		return;
	}
	write->frame = g_bytes_ref(data);
	write->user_bytes = link->user_bytes;
	if (write->user_bytes)
		*write->user_bytes += cost_of(write);
	link->writes++;
}

static void flush_session(wire_link *link)
{
	g_autoptr(GBytes) output = tls_take_output(link->session);
	if (output)
		write_bytes(link, output);
}

static void seal(wire_link *link, const uint8_t *data, size_t size)
{
	for (size_t done = 0; done < size; done += SEAL_BYTES) {
		tls_send(link->session, data + done, MIN(size - done, SEAL_BYTES));
		flush_session(link);
	}
}

static void watch_on(wire_link *link)
{
	uint64_t usual_ms = (uint64_t)link->silence_s * 1000 / CHECKS_IN_SILENCE;
	loop_timer_after(link->watch, link->handlers ? usual_ms : CLOSING_CHECK_MS);
}

static void on_watch(void *context)
{
	wire_link *link = context;
	if (link->early || tcp_is_silent(link_socket(link), link->silence_s)) {
		char *text = link->early ? "it does not answer" : "its host has gone silent";
		report_broken(link, &(GError){ SLIPWAY_ERROR, ERROR_UNREACHABLE, text });
		return;
	}
	watch_on(link);
	if (!link->handlers)
		close_if_sent(link);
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
		reserve(link, 0);
		g_autoptr(arena) pool = arena_new();
		if (link->user_bytes)
			arena_set_allowance(pool, DECODED_MAX_BYTES);
		Message *message = frame_decode(pool, data + *used, frame_size, error);
		if (!message)
			return false;
		*used += frame_size;
		link->handlers->received(link->context, message);
	}
	return true;
}

/* Room is taken for the whole frame at its start, so that frames which have begun can end. */
static bool reserve_frame(wire_link *link, const uint8_t *data, size_t size, GError **error)
{
	size_t whole = size;
	if (size >= FRAME_HEADER_BYTES)
		frame_measure(data, &whole, NULL);
	size_t most =
		USER_IN_FLIGHT_MAX_BYTES + (whole <= SMALL_FRAME_BYTES ? SMALL_FRAMES_ROOM : 0);
	if (whole > link->reserved && *link->user_bytes - link->reserved + whole > most)
		return fail(error, ERROR_FULL,
			    "this request would put your commands over %zu MiB in flight",
			    USER_IN_FLIGHT_MAX_BYTES / MIB);
	reserve(link, whole);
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
	if (link->user_bytes && link->handlers &&
	    !reserve_frame(link, data + used, size - used, error))
		return false;
	if (link->partial && !used)
		return true;
	/* A new buffer, since one that has held a large frame would stay large. */
	GByteArray *rest = NULL;
	if (used < size)
		rest = g_byte_array_append(g_byte_array_new(), data + used, (guint)(size - used));
	g_clear_pointer(&link->partial, g_byte_array_unref);
	link->partial = rest;
	return true;
}

static bool take_sealed(wire_link *link, const uint8_t *data, size_t size, GError **error)
{
	/* An agent has no key for a step that has ended, and says so with a frame in the clear. */
	if (link->dials && !link->heard && *data == 'S')
		return fail(error, ERROR_JOB_DONE, "the step has ended there");
	link->heard = true;
	g_autoptr(GByteArray) plain = g_byte_array_new();
	bool sound = tls_receive(link->session, data, size, plain, error);
	flush_session(link);
	if (sound && link->early && tls_is_established(link->session)) {
		g_autoptr(GByteArray) early = g_steal_pointer(&link->early);
		seal(link, early->data, early->len);
		watch_on(link);
	}
	return sound && (!plain->len || take_bytes(link, plain->data, plain->len, error));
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
	int cause = link->early && link->write_error ? link->write_error : (int)size;
	if (size < 0)
		fail(&error, ERROR_UNREACHABLE, "%s",
		     cause == UV_EOF ? "the connection was closed" : uv_strerror(cause));
	else if (size && link->handlers)
		(link->session ? take_sealed : take_bytes)(link, (const uint8_t *)buffer->base,
							   (size_t)size, &error);
	if (error)
		report_broken(link, error);
}

wire_link *link_open(uv_loop_t *loop, int socket, const link_handlers *handlers, void *context)
{
	wire_link *link = NEW(wire_link, .handlers = handlers, .context = context);
	uv_pipe_init(loop, &link->pipe, 0);
	link->pipe.data = link;
	int status = uv_pipe_open(&link->pipe, socket);
	g_assert(status == 0);
	uv_read_start((uv_stream_t *)&link->pipe, lend_buffer, on_read);
	return link;
}

wire_link *link_open_secure(uv_loop_t *loop, int socket, const link_security *security,
			    const link_handlers *handlers, void *context)
{
	tcp_tune(socket, security->silence_s);
	wire_link *link = link_open(loop, socket, handlers, context);
	link->session = security->session;
	link->silence_s = MAX(security->silence_s, 1);
	link->early = g_byte_array_new();
	link->watch = loop_timer_new(loop, on_watch, link);
	loop_timer_after(link->watch, (uint64_t)security->handshake_s * 1000);
	link->dials = security->preamble != NULL;
	if (security->preamble)
		write_bytes(link, security->preamble);
	flush_session(link);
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
	if (link->session && (link->early || !link->watch)) {
		close_handle(link);
		return;
	}
	if (link->watch) {
		link->lingers = true;
		lingering_links++;
		watch_on(link);
	}
	close_if_sent(link);
}

void link_abort(wire_link *link)
{
	if (!link)
		return;
	link->handlers = NULL;
	close_handle(link);
}

void link_finish_closing(uv_loop_t *loop)
{
	while (lingering_links)
		uv_run(loop, UV_RUN_ONCE);
}

void link_pause(wire_link *link, bool paused)
{
	if (paused)
		uv_read_stop((uv_stream_t *)&link->pipe);
	else
		uv_read_start((uv_stream_t *)&link->pipe, lend_buffer, on_read);
}

int link_socket(const wire_link *link)
{
	int socket = -1;
	uv_fileno((const uv_handle_t *)&link->pipe, &socket);
	return socket;
}

void link_send_frame(wire_link *link, GBytes *frame)
{
	if (!link)
		return;
	ProtobufCBinaryData bytes = message_bytes(frame);
	if (link->held)
		g_byte_array_append(link->held, bytes.data, (guint)bytes.len);
	else if (link->early)
		g_byte_array_append(link->early, bytes.data, (guint)bytes.len);
	else if (link->session)
		seal(link, bytes.data, bytes.len);
	else
		write_bytes(link, frame);
}

void link_cork(wire_link *link)
{
	if (link && !link->held)
		link->held = g_byte_array_new();
}

void link_uncork(wire_link *link)
{
	if (!link || !link->held)
		return;
	g_autoptr(GBytes) frames = g_byte_array_free_to_bytes(g_steal_pointer(&link->held));
	if (g_bytes_get_size(frames))
		link_send_frame(link, frames);
}

void link_send(wire_link *link, const Message *message)
{
	g_autoptr(GBytes) frame = frame_encode(message);
	link_send_frame(link, frame);
}

size_t link_backlog(const wire_link *link)
{
	return uv_stream_get_write_queue_size((const uv_stream_t *)&link->pipe) +
	       (link->early ? link->early->len : 0);
}

void link_charge(wire_link *link, size_t *bytes)
{
	reserve(link, 0);
	link->user_bytes = bytes;
}

bool link_in_flight(const wire_link *link)
{
	return link->partial || link_backlog(link);
}
