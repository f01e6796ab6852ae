#include "cmd/common/job_link.h"

#include <signal.h>

#include "base/loop.h"
#include "wire/link.h"

#define RETRY_PAUSE_MS 200

struct job_link {
	uv_loop_t *loop;
	client *controller;
	wire_link *link;
	arena *request_pool;
	Message *request;
	bool retry_forever;
	loop_timer *retry, *timeout, *answer_timer;
	GPtrArray *signals;
	GQueue events;
	event *current;
	bool woken;
};

static void event_free(void *data)
{
	event *done = data;
	g_clear_error(&done->error);
	arena_free(done->pool);
	g_free(done);
}

static void add_event(job_link *self, event added)
{
	/* A signal goes before the messages that came with it, so it wins a race with a grant. */
	GList *before = added.kind == EVENT_SIGNAL ? self->events.head : NULL;
	while (before && ((const event *)before->data)->kind == EVENT_SIGNAL)
		before = before->next;
	g_queue_insert_before(&self->events, before, g_memdup2(&added, sizeof(added)));
	/* If a timer has brought this, the loop would otherwise go on to sleep. */
	uv_stop(self->loop);
}

static void start_answer_timer(job_link *self)
{
	if (self->link && !self->retry_forever)
		loop_timer_after(self->answer_timer, (uint64_t)client_begin_wait(self->controller));
	else
		loop_timer_stop(self->answer_timer);
}

static void on_answer_timeout(void *context)
{
	job_link *self = context;
	GError *why = NULL;
	wait_outcome next = client_end_wait(self->controller, &why);
	if (next == WAIT_PING)
		link_send(self->link, MESSAGE_EMPTY(PING, ping));
	if (next == WAIT_GIVE_UP) {
		g_clear_pointer(&self->link, link_abort);
		add_event(self, (event){ EVENT_FAILURE, .error = why });
	}
	start_answer_timer(self);
}

static void retry_or_fail(job_link *self, GError *why)
{
	loop_timer_stop(self->answer_timer);
	int pause_ms =
		self->retry_forever ? RETRY_PAUSE_MS : client_next_pause_ms(self->controller, why);
	if (pause_ms < 0) {
		add_event(self, (event){ EVENT_FAILURE, .error = why });
		return;
	}
	g_error_free(why);
	loop_timer_after(self->retry, (uint64_t)pause_ms);
}

static void on_received(void *context, Message *message)
{
	job_link *self = context;
	bool is_event = client_note_message(self->controller, message);
	if (message->body_case == MESSAGE__BODY_FAILURE) {
		GError *why = NULL;
		failure_to_error(message->failure, &why);
		if (client_must_reconnect(why)) {
			g_clear_pointer(&self->link, link_abort);
			job_link_wake(self);
		}
		retry_or_fail(self, why);
		return;
	}
	start_answer_timer(self);
	if (!is_event)
		return;
	arena *pool = arena_new();
	add_event(self, (event){ EVENT_MESSAGE, message_copy(pool, message), .pool = pool });
}

static void on_broken(void *context, const GError *why)
{
	job_link *self = context;
	g_clear_pointer(&self->link, link_abort);
	retry_or_fail(self, g_error_copy(why));
	job_link_wake(self);
}

static void send_request(void *context)
{
	static const link_handlers handlers = { on_received, on_broken };
	job_link *self = context;
	if (!self->link) {
		GError *why = NULL;
		int socket = client_connect(self->controller, &why);
		if (socket < 0) {
			retry_or_fail(self, why);
			return;
		}
		self->link = link_open(self->loop, socket, &handlers, self);
	}
	link_send(self->link, self->request);
	message_set(self->request, repeat, true);
	start_answer_timer(self);
}

static void on_timeout(void *context)
{
	add_event(context, (event){ EVENT_TIMEOUT });
}

static void on_signal(void *context, int number)
{
	add_event(context, (event){ EVENT_SIGNAL, .signal = number });
}

job_link *job_link_new(uv_loop_t *loop, client *controller)
{
	signal(SIGPIPE, SIG_IGN);
	job_link *self = g_new(job_link, 1);
	*self = (job_link){ loop, controller };
	self->retry = loop_timer_new(loop, send_request, self);
	self->timeout = loop_timer_new(loop, on_timeout, self);
	self->answer_timer = loop_timer_new(loop, on_answer_timeout, self);
	self->signals = g_ptr_array_new_with_free_func((GDestroyNotify)loop_signal_free);
	return self;
}

void job_link_free(job_link *self)
{
	if (!self)
		return;
	link_abort(self->link);
	loop_timer_free(self->retry);
	loop_timer_free(self->timeout);
	loop_timer_free(self->answer_timer);
	g_ptr_array_unref(self->signals);
	g_queue_clear_full(&self->events, event_free);
	g_clear_pointer(&self->current, event_free);
	arena_free(self->request_pool);
	client_free(self->controller);
	g_free(self);
}

void job_link_request(job_link *self, const Message *request)
{
	arena_free(self->request_pool);
	self->request_pool = arena_new();
	self->request = message_copy(self->request_pool, request);
	loop_timer_stop(self->retry);
	send_request(self);
}

void job_link_set_retry_forever(job_link *self, bool retry_forever)
{
	self->retry_forever = retry_forever;
	start_answer_timer(self);
}

bool job_link_is_connected(const job_link *self)
{
	return self->link != NULL;
}

const char *job_link_dir(const job_link *self)
{
	return client_dir(self->controller);
}

void job_link_catch(job_link *self, int signal)
{
	/* nohup means it. */
	struct sigaction before;
	if (signal == SIGHUP && sigaction(signal, NULL, &before) == 0 &&
	    before.sa_handler == SIG_IGN)
		return;
	g_ptr_array_add(self->signals, loop_signal_new(self->loop, signal, on_signal, self));
}

void job_link_set_timeout(job_link *self, int64_t delay_ms)
{
	if (delay_ms >= 0)
		loop_timer_after(self->timeout, (uint64_t)delay_ms);
	else
		loop_timer_stop(self->timeout);
}

void job_link_wake(job_link *self)
{
	self->woken = true;
	uv_stop(self->loop);
}

const event *job_link_wait(job_link *self)
{
	static const event wake = { EVENT_WAKE };
	g_clear_pointer(&self->current, event_free);
	while (!self->events.length && !self->woken)
		uv_run(self->loop, UV_RUN_DEFAULT);
	self->woken = false;
	self->current = g_queue_pop_head(&self->events);
	return self->current ? self->current : &wake;
}
