#include "cmd/common/job_link.h"

#include <signal.h>

#include "base/loop.h"

struct job_link {
	uv_loop_t *loop;
	client *controller;
	arena *request_pool;
	loop_watch *watch; /* of the client's socket, which stays the client's */
	loop_timer *due, *timeout;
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

/* Before the client is used, since that may close its socket. */
static void stop_watching(job_link *self)
{
	if (self->watch)
		loop_watch_release(g_steal_pointer(&self->watch));
}

static void serve(void *context);

static void start_watching(job_link *self)
{
	struct pollfd wanted;
	int wait_ms = client_prepare(self->controller, &wanted);
	int events = wanted.events & POLLOUT ? UV_READABLE | UV_WRITABLE : UV_READABLE;
	if (wanted.fd >= 0 && !self->watch)
		self->watch = loop_watch_new(self->loop, wanted.fd, events, serve, self);
	if (wait_ms >= 0)
		loop_timer_after(self->due, (uint64_t)wait_ms);
	else
		loop_timer_stop(self->due);
}

static void serve(void *context)
{
	job_link *self = context;
	bool was_connected = self->watch != NULL;
	stop_watching(self);
	event found = { EVENT_MESSAGE, .pool = arena_new() };
	found.message = client_serve(self->controller, found.pool, &found.error);
	found.kind = found.error ? EVENT_FAILURE : EVENT_MESSAGE;
	if (found.message || found.error)
		add_event(self, found);
	else
		arena_free(found.pool);
	if (was_connected && !client_is_connected(self->controller))
		job_link_wake(self);
	start_watching(self);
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
	job_link *self = NEW(job_link, loop, controller);
	self->due = loop_timer_new(loop, serve, self);
	self->timeout = loop_timer_new(loop, on_timeout, self);
	self->signals = g_ptr_array_new_with_free_func((GDestroyNotify)loop_signal_free);
	return self;
}

void job_link_free(job_link *self)
{
	if (!self)
		return;
	stop_watching(self);
	loop_timer_free(self->due);
	loop_timer_free(self->timeout);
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
	stop_watching(self);
	GError *why = NULL;
	if (!client_subscribe(self->controller, message_copy(self->request_pool, request), &why))
		add_event(self, (event){ EVENT_FAILURE, .error = why });
	start_watching(self);
}

void job_link_set_retry_forever(job_link *self, bool retry_forever)
{
	client_set_retry_forever(self->controller, retry_forever);
	start_watching(self);
}

bool job_link_is_connected(const job_link *self)
{
	return client_is_connected(self->controller);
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
