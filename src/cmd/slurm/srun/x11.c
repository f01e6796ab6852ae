#include "cmd/slurm/srun/x11.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "cmd/common/diagnostics.h"
#include "node/launch/xauthority.h"

/* How an X client begins, if it has a cookie. Numbers are in the byte order that it names. */
typedef struct {
	uint8_t byte_order, unused; /* 'B' or 'l' */
	uint8_t version[4];
	uint8_t scheme_size[2], key_size[2], padding[2];
	char scheme[20];
	uint8_t key[XAUTHORITY_COOKIE_BYTES];
} greeting;

#define GREETING_HEAD_BYTES offsetof(greeting, scheme)

typedef struct {
	const display *server;
	branches *const *tree;
	uint8_t cookie[XAUTHORITY_COOKIE_BYTES];
} forwarding;

const display *x11_find_display(arena *pool)
{
	const char *name = getenv("DISPLAY");
	g_autoptr(GError) error = NULL;
	const display *server = name && *name ? display_find(name, pool, &error) : NULL;
	if (server)
		return server;
	report_error("%s", error ? error->message
				 : "No DISPLAY variable set, cannot setup x11 forwarding.");
	report_hint("log in with 'ssh -X', or leave out --x11%s",
		    getenv("SRUN_X11") ? " and unset SRUN_X11" : "");
	return NULL;
}

static size_t number_in(const greeting *hello, const uint8_t bytes[2])
{
	bool big = hello->byte_order == 'B';
	return (size_t)bytes[!big] << 8 | bytes[big];
}

/* As a server would refuse, so that the client shows the reason. */
static int refuse_client(const greeting *hello, GByteArray *bytes, const char *reason)
{
	size_t length = strlen(reason);
	size_t words = (length + 3) / 4;
	uint8_t head[8] = { 0, (uint8_t)length };
	memcpy(head + 2, hello->version, sizeof(hello->version));
	head[hello->byte_order == 'B' ? 7 : 6] = (uint8_t)words;
	g_byte_array_set_size(bytes, 0);
	g_byte_array_append(bytes, head, sizeof(head));
	g_byte_array_append(bytes, (const uint8_t *)reason, (guint)length);
	g_byte_array_append(bytes, (const uint8_t[3]){ 0 }, (guint)(words * 4 - length));
	return TUNNEL_REFUSED;
}

/* In a time that does not tell how much of it was right. */
static bool has_step_cookie(const forwarding *self, const greeting *hello)
{
	unsigned difference = 0;
	for (size_t i = 0; i < sizeof(self->cookie); i++)
		difference |= hello->key[i] ^ self->cookie[i];
	return !difference && !memcmp(hello->scheme, XAUTHORITY_SCHEME, strlen(XAUTHORITY_SCHEME));
}

static void swap_cookie(GByteArray *bytes, const uint8_t *real)
{
	greeting *hello = (greeting *)bytes->data;
	if (real) {
		memcpy(hello->key, real, sizeof(hello->key));
		return;
	}
	memset(hello->scheme_size, 0, sizeof(hello->scheme_size));
	memset(hello->key_size, 0, sizeof(hello->key_size));
	g_byte_array_remove_range(bytes, GREETING_HEAD_BYTES,
				  sizeof(greeting) - GREETING_HEAD_BYTES);
}

static int admit(void *context, GByteArray *bytes)
{
	const forwarding *self = context;
	if (bytes->len < GREETING_HEAD_BYTES)
		return TUNNEL_UNDECIDED;
	greeting hello = { 0 };
	memcpy(&hello, bytes->data, MIN(bytes->len, sizeof(hello)));
	bool brings_cookie = number_in(&hello, hello.scheme_size) == strlen(XAUTHORITY_SCHEME) &&
			     number_in(&hello, hello.key_size) == sizeof(hello.key);
	if (brings_cookie && bytes->len < sizeof(hello))
		return TUNNEL_UNDECIDED;
	if (!brings_cookie || !has_step_cookie(self, &hello))
		return refuse_client(&hello, bytes, "srun: this is not the step's X11 cookie\n");
	int socket = display_connect(self->server);
	if (socket < 0)
		return refuse_client(&hello, bytes, "srun: the display does not answer\n");
	swap_cookie(bytes, self->server->cookie);
	return socket;
}

static void send_to_node(void *context, uint32_t node, const Message *message)
{
	const forwarding *self = context;
	branches_route(*self->tree, node, message);
}

tunnels *x11_forward(Launch *launch, branches *const *tree, arena *pool)
{
	static const tunnel_handlers handlers = { send_to_node, admit };
	forwarding *self = arena_array(pool, forwarding, 1);
	*self = (forwarding){ x11_find_display(pool), tree };
	if (!self->server)
		return NULL;
	if (getrandom(self->cookie, sizeof(self->cookie), 0) != sizeof(self->cookie)) {
		report_error("the kernel gave no random bytes for an X11 cookie");
		return NULL;
	}
	launch->has_x11_cookie = true;
	launch->x11_cookie = (ProtobufCBinaryData){ sizeof(self->cookie), self->cookie };
	return tunnels_new(uv_default_loop(), &handlers, self);
}
