#include "node/launch/tunnels.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/tree.h"
#include "node/launch/branches.h"

/* More than a socket's buffer holds. */
#define FINAL_READ_MAX_BYTES (8 * MIB)

struct tunnels {
	uv_loop_t *loop;
	const tunnel_handlers *handlers;
	void *context;
	GHashTable *open; /* by key */
	uint32_t next_id;
};

/* It lasts until its socket ends, or until the other end has and all that came is written. */
typedef struct {
	tunnels *owner;
	gint64 key;
	uint32_t node, id;
	loop_watch *socket; /* NULL until it is admitted */
	GByteArray *unwritten;
	size_t in_flight, owed;
	bool sent_end, received_end;
} channel;

static gint64 key_of(uint32_t node, uint32_t id)
{
	return (gint64)((uint64_t)node << 32 | id);
}

static void channel_free(void *data)
{
	channel *each = data;
	loop_watch_free(each->socket);
	g_byte_array_unref(each->unwritten);
	g_free(each);
}

static channel *channel_new(tunnels *self, uint32_t node, uint32_t id)
{
	channel *added =
		NEW(channel, self, key_of(node, id), node, id, .unwritten = g_byte_array_new());
	g_hash_table_replace(self->open, &added->key, added);
	return added;
}

static void send_piece(const channel *each, Tunnel *piece)
{
	const tunnels *self = each->owner;
	piece->node = each->node;
	piece->id = each->id;
	self->handlers->send(self->context, each->node, MESSAGE(TUNNEL, tunnel, piece));
}

static void send_data(channel *each, uint8_t *data, size_t size, bool ends)
{
	Tunnel piece = { MESSAGE_OF(tunnel), .has_data = size > 0,
			 .data = (ProtobufCBinaryData){ size, data } };
	piece.has_ends = piece.ends = each->sent_end = ends;
	each->in_flight += size;
	if (!each->received_end)
		send_piece(each, &piece);
}

/* Returns how much it read. */
static size_t read_some(channel *each)
{
	uint8_t chunk[STREAM_CHUNK_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(read(loop_watch_fd(each->socket), chunk, sizeof(chunk)));
	size_t size = (size_t)MAX(got, 0);
	if (got >= 0 || errno != EAGAIN)
		send_data(each, chunk, size, size == 0);
	return size;
}

/* What a broken socket cannot take is dropped. Reading tells of the break. */
static void write_some(channel *each)
{
	GByteArray *bytes = each->unwritten;
	int socket = loop_watch_fd(each->socket);
	ssize_t sent = bytes->len ? send(socket, bytes->data, bytes->len, MSG_NOSIGNAL) : 0;
	if (sent < 0)
		sent = errno == EAGAIN || errno == EINTR ? 0 : bytes->len;
	if (sent)
		g_byte_array_remove_range(bytes, 0, (guint)sent);
}

static bool may_read(const channel *each)
{
	/* With the other end gone, reading on keeps a peer that writes first from being stuck. */
	return each->received_end || each->in_flight < STREAM_WINDOW_BYTES;
}

/* May free the channel. Credit goes out in large pieces, since a round trip is mostly a few bytes.
 */
static void review(channel *each)
{
	write_some(each);
	size_t backlog = each->unwritten->len;
	if (each->owed >= backlog + STREAM_CHUNK_BYTES) {
		Tunnel piece = TUNNEL__INIT;
		message_set(&piece, credit, (uint32_t)(each->owed - backlog));
		each->owed = backlog;
		send_piece(each, &piece);
	}
	if (each->sent_end || (each->received_end && !backlog))
		g_hash_table_remove(each->owner->open, &each->key);
	else
		loop_watch_set(each->socket,
			       (may_read(each) ? UV_READABLE : 0) | (backlog ? UV_WRITABLE : 0));
}

static void on_ready(void *context)
{
	channel *each = context;
	if (may_read(each))
		read_some(each);
	review(each);
}

static void attach_socket(channel *each, int socket)
{
	each->socket = loop_watch_new(each->owner->loop, socket, UV_READABLE, on_ready, each);
}

static void refuse(channel *each)
{
	send_data(each, each->unwritten->data, each->unwritten->len, true);
	g_hash_table_remove(each->owner->open, &each->key);
}

static void consider(channel *each)
{
	const tunnels *self = each->owner;
	int verdict = self->handlers->admit(self->context, each->unwritten);
	if (verdict >= 0) {
		attach_socket(each, verdict);
		review(each);
	} else if (verdict == TUNNEL_REFUSED || each->received_end) {
		refuse(each);
	}
}

tunnels *tunnels_new(uv_loop_t *loop, const tunnel_handlers *handlers, void *context)
{
	return NEW(tunnels, loop, handlers, context,
		   g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, channel_free));
}

void tunnels_free(tunnels *self)
{
	if (self)
		g_hash_table_unref(self->open);
	g_free(self);
}

void tunnels_open(tunnels *self, uint32_t node, int socket)
{
	if (!self || g_hash_table_size(self->open) >= TUNNELS_MAX) {
		close(socket);
		return;
	}
	channel *added = channel_new(self, node, self->next_id++);
	attach_socket(added, socket);
	Tunnel piece = { MESSAGE_OF(tunnel), PRESENT(opens, true) };
	send_piece(added, &piece);
}

void tunnels_receive(tunnels *self, const Tunnel *piece)
{
	if (self && piece->opens && self->handlers->admit) {
		channel *added = channel_new(self, piece->node, piece->id);
		if (g_hash_table_size(self->open) > TUNNELS_MAX)
			refuse(added);
		return;
	}
	gint64 key = key_of(piece->node, piece->id);
	channel *each = self ? g_hash_table_lookup(self->open, &key) : NULL;
	if (!each)
		return;
	if (piece->data.len)
		g_byte_array_append(each->unwritten, piece->data.data, (guint)piece->data.len);
	each->owed += piece->data.len;
	each->in_flight -= MIN(each->in_flight, piece->credit);
	each->received_end |= piece->ends;
	(each->socket ? review : consider)(each);
}

static gboolean finish_channel(void *key, void *value, void *context)
{
	channel *each = value;
	size_t got = 1;
	for (size_t total = 0; !each->sent_end && got && total < FINAL_READ_MAX_BYTES; total += got)
		got = read_some(each);
	if (!each->sent_end)
		send_data(each, NULL, 0, true);
	return TRUE;
}

void tunnels_finish(tunnels *self)
{
	if (self)
		g_hash_table_foreach_remove(self->open, finish_channel, NULL);
}

void tunnels_drop(tunnels *self, uint32_t node, uint32_t tree_width)
{
	if (!self)
		return;
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, self->open);
	for (void *value = NULL; g_hash_table_iter_next(&iterator, NULL, &value);) {
		channel *each = value;
		if (!tree_contains(node, each->node, tree_width))
			continue;
		/* The other end may be reachable again, and not know of the break. */
		send_data(each, NULL, 0, true);
		g_hash_table_iter_remove(&iterator);
	}
}
