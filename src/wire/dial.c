#include "wire/dial.h"

#include "base/file.h"
#include "wire/frame.h"
#include "wire/socket.h"
#include "wire/tcp.h"

#define TLS_SCHEME "tls:"
#define KEY_NAME "step"

/* Numbers are big-endian. */
typedef struct {
	char magic[2];
	uint16_t version;
	uint32_t job, attempt, step;
} dial_preamble;
G_STATIC_ASSERT(sizeof(dial_preamble) == DIAL_PREAMBLE_BYTES);

static wire_link *dial_secure(uv_loop_t *loop, const char *endpoint, const StepPart *part,
			      GBytes *preamble, const link_handlers *handlers, void *context,
			      GError **error)
{
	if (!part->access || part->access->key.len != TLS_KEY_BYTES)
		return fail_null(error, ERROR_PROTOCOL, "the controller gave no key for the step");
	auto_close int socket = tcp_connect(endpoint, error);
	link_security security = { socket < 0 ? NULL
					      : tls_call(KEY_NAME, part->access->key.data, error),
				   preamble, DIAL_TIMEOUT_S, part->access->silence_s };
	return security.session
		       ? link_open_secure(loop, file_steal(&socket), &security, handlers, context)
		       : NULL;
}

wire_link *dial_step(uv_loop_t *loop, const char *address, const StepPart *part,
		     const link_handlers *handlers, void *context, GError **error)
{
	dial_preamble fields = { { 'S', 'D' },
				 GUINT16_TO_BE(WIRE_VERSION),
				 GUINT32_TO_BE(part->job->id),
				 GUINT32_TO_BE(part->job->attempt),
				 GUINT32_TO_BE(part->step->id) };
	g_autoptr(GBytes) preamble = g_bytes_new(&fields, sizeof(fields));
	if (g_str_has_prefix(address, TLS_SCHEME))
		return dial_secure(loop, address + strlen(TLS_SCHEME), part, preamble, handlers,
				   context, error);
	int socket = socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, error);
	if (socket < 0)
		return NULL;
	wire_link *link = link_open(loop, socket, handlers, context);
	link_send_frame(link, preamble);
	return link;
}

char *dial_address(const char *host, uint16_t port)
{
	g_autofree char *endpoint = tcp_join(host, port);
	return g_strconcat(TLS_SCHEME, endpoint, NULL);
}

static bool find_key(void *context, const char *name, uint8_t key[TLS_KEY_BYTES], GError **error)
{
	const StepAccess *access = context;
	memcpy(key, access->key.data, TLS_KEY_BYTES);
	return true;
}

wire_link *dial_answer(uv_loop_t *loop, int socket, const StepAccess *access,
		       const link_handlers *handlers, void *context, GError **error)
{
	if (!tcp_is_socket(socket))
		return link_open(loop, socket, handlers, context);
	link_security security = { .handshake_s = DIAL_TIMEOUT_S };
	if (access && access->key.len == TLS_KEY_BYTES)
		security.session = tls_answer(find_key, (void *)access, error);
	else
		fail(error, ERROR_DENIED, "the step has no key");
	if (!access || !security.session) {
		file_close(&socket);
		return NULL;
	}
	security.silence_s = access->silence_s;
	return link_open_secure(loop, socket, &security, handlers, context);
}

bool dial_parse(const uint8_t preamble[DIAL_PREAMBLE_BYTES], StepKey *key)
{
	dial_preamble fields;
	memcpy(&fields, preamble, sizeof(fields));
	step_key__init(key);
	key->job = GUINT32_FROM_BE(fields.job);
	key->attempt = GUINT32_FROM_BE(fields.attempt);
	key->step = GUINT32_FROM_BE(fields.step);
	return fields.magic[0] == 'S' && fields.magic[1] == 'D' &&
	       abs(GUINT16_FROM_BE(fields.version) - WIRE_VERSION) <= 1;
}
