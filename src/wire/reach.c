#include "wire/reach.h"

#include "base/file.h"
#include "base/loop.h"
#include "wire/frame.h"
#include "wire/tcp.h"

#define HANDSHAKE_S 5
#define ANSWER_MS 60000

typedef struct {
	uv_loop_t *loop;
	Invitation *invitation;
	GBytes *greeting;
	uint32_t silence_s;
	reach_callback *done;
	void *context;

	GQueue endpoints; /* the invitation's that are yet to be tried */
	char *endpoint;   /* the one being tried */
	uint16_t port;
	char *name;
	GStrv hosts; /* what the name stands for */
	size_t hosts_tried;
	uv_work_t look_up;
	GError *look_up_error;

	wire_link *link;
	loop_timer *timer; /* to go on, or while there is a link to give it up */
	GError *why;
} reach;

static void reach_free(reach *self)
{
	link_abort(self->link);
	loop_timer_free(self->timer);
	g_bytes_unref(self->greeting);
	g_queue_clear(&self->endpoints);
	g_strfreev(self->hosts);
	g_free(self->name);
	g_clear_error(&self->why);
	g_clear_error(&self->look_up_error);
	g_free(self);
}

/* The first address is the likeliest, but a refusal says more than silence does. */
static void note_failure(reach *self, const GError *why)
{
	if (!self->why || (why->code == ERROR_DENIED && self->why->code != ERROR_DENIED)) {
		g_clear_error(&self->why);
		bool is_final = why->code == ERROR_DENIED || why->code == ERROR_SYSTEM;
		fail(&self->why, is_final ? (error_code)why->code : ERROR_UNREACHABLE,
		     "cannot reach the controller at %s: %s%s", self->endpoint, why->message,
		     why->code == ERROR_DENIED ? ", which is wrong or has been revoked" : "");
	}
	g_clear_pointer(&self->link, link_abort);
	loop_timer_after(self->timer, 0);
}

static void move_to_front(Invitation *invitation, char *endpoint)
{
	size_t place = 0;
	while (invitation->endpoints[place] != endpoint)
		place++;
	memmove((void *)&invitation->endpoints[1], (void *)invitation->endpoints,
		place * sizeof(endpoint));
	invitation->endpoints[0] = endpoint;
}

static void on_answer(void *context, Message *answer)
{
	reach *self = context;
	move_to_front(self->invitation, self->endpoint);
	g_autoptr(GError) refusal = NULL;
	if (answer->body_case == MESSAGE__BODY_FAILURE) {
		failure_to_error(answer->failure, &refusal);
		self->done(self->context, NULL, NULL, refusal);
	} else {
		self->done(self->context, g_steal_pointer(&self->link), answer, NULL);
	}
	reach_free(self);
}

static void on_broken(void *context, const GError *why)
{
	note_failure(context, why);
}

static void call(reach *self, const char *host)
{
	static const link_handlers handlers = { on_answer, on_broken };
	const Invitation *invitation = self->invitation;
	g_autoptr(GError) error = NULL;
	g_autofree char *endpoint = tcp_join(host, self->port);
	auto_close int socket = tcp_connect(endpoint, &error);
	link_security security = { .handshake_s = HANDSHAKE_S, .silence_s = self->silence_s };
	if (socket < 0 ||
	    !(security.session = tls_call(invitation->node, invitation->key.data, &error))) {
		note_failure(self, error);
		return;
	}
	self->link = link_open_secure(self->loop, file_steal(&socket), &security, &handlers, self);
	link_send_frame(self->link, self->greeting);
	loop_timer_after(self->timer, ANSWER_MS);
}

static void look_up(uv_work_t *work)
{
	reach *self = work->data;
	g_clear_error(&self->look_up_error);
	self->hosts = tcp_resolve(self->name, &self->look_up_error);
}

static void on_looked_up(uv_work_t *work, int status)
{
	reach *self = work->data;
	if (self->hosts)
		loop_timer_after(self->timer, 0);
	else
		note_failure(self, self->look_up_error);
}

static void try_endpoint(reach *self)
{
	self->endpoint = g_queue_pop_head(&self->endpoints);
	g_clear_pointer(&self->hosts, g_strfreev);
	self->hosts_tried = 0;
	g_free(self->name);
	self->name = tcp_split(self->endpoint, &self->port, NULL);
	if (!tcp_is_numeric(self->name))
		uv_queue_work(self->loop, &self->look_up, look_up, on_looked_up);
	else
		call(self, self->name);
}

static void on_timer(void *context)
{
	reach *self = context;
	if (self->link) {
		note_failure(self, &(GError){ SLIPWAY_ERROR, ERROR_UNREACHABLE, "it hangs" });
	} else if (self->hosts && self->hosts[self->hosts_tried]) {
		call(self, self->hosts[self->hosts_tried++]);
	} else if (self->endpoints.length) {
		try_endpoint(self);
	} else {
		self->done(self->context, NULL, NULL, self->why);
		reach_free(self);
	}
}

void reach_start(uv_loop_t *loop, Invitation *invitation, const Message *greeting,
		 uint32_t silence_s, reach_callback *done, void *context)
{
	reach *self =
		NEW(reach, loop, invitation, frame_encode(greeting), silence_s, done, context);
	self->look_up.data = self;
	for (size_t i = 0; i < invitation->n_endpoints; i++)
		g_queue_push_tail(&self->endpoints, invitation->endpoints[i]);
	self->timer = loop_timer_new(loop, on_timer, self);
	try_endpoint(self);
}
