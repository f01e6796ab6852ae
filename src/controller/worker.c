/* Work on the store, off the loop and one piece at a time, in the order asked. It has one thread of
 * its own: libuv's pool would hand the store from thread to thread, each with a heap of its own. */
#include "base/log.h"
#include "controller/internal.h"

/* One piece of work that takes so long is taken for a disk that hangs. */
#define STALLED_US (5 * SECOND_US)

typedef struct {
	void (*work)(void *data);
	void (*done)(void *data);
	void *data;
} task;

struct worker {
	uv_async_t wake;
	GThreadPool *thread;
	GQueue tasks;        /* the first is running */
	GAsyncQueue *worked; /* that one, when it has */
	int64_t since_us;    /* when it began, by the monotonic clock */
	bool is_logged;      /* that it has stalled */
};

static void work_on(void *data, void *context)
{
	task *current = data;
	struct worker *self = context;
	current->work(current->data);
	g_async_queue_push(self->worked, current);
	uv_async_send(&self->wake);
}

static void start_first(struct worker *self)
{
	task *first = g_queue_peek_head(&self->tasks);
	self->since_us = g_get_monotonic_time();
	self->is_logged = false;
	if (first)
		g_thread_pool_push(self->thread, first, NULL);
}

/* The next task starts only after `done`, which may therefore use the store itself. */
static void on_worked(uv_async_t *handle)
{
	struct worker *self = (struct worker *)handle;
	g_autofree task *current = g_async_queue_try_pop(self->worked);
	if (!current)
		return;
	current->done(current->data);
	g_queue_pop_head(&self->tasks);
	start_first(self);
}

bool worker_start(controller *owner, GError **error)
{
	struct worker *self = owner->worker = g_new0(struct worker, 1);
	self->worked = g_async_queue_new();
	uv_async_init(owner->loop, &self->wake, on_worked);
	self->thread = g_thread_pool_new(work_on, self, 1, TRUE, error);
	return self->thread != NULL;
}

void worker_submit(controller *self, void (*work)(void *data), void (*done)(void *data), void *data)
{
	g_queue_push_tail(&self->worker->tasks,
			  g_memdup2(&(task){ work, done, data }, sizeof(task)));
	if (self->worker->tasks.length == 1)
		start_first(self->worker);
}

void worker_finish(controller *self)
{
	while (self->worker->tasks.length)
		uv_run(self->loop, UV_RUN_ONCE);
}

static void do_nothing(void *data)
{
}

static void send_ping_back(void *data)
{
	peer *to = data;
	link_send(to->link, MESSAGE_EMPTY(PING, ping));
	peer_unref(to);
}

/* A ping waits for no commit, so that a busy controller is seen to live. But while the store is
 * stalled no request can be answered, and then the ping is not either. */
bool worker_answer_ping(peer *from, Message *request, GError **error)
{
	struct worker *self = from->controller->worker;
	int64_t busy_us = self->tasks.length ? g_get_monotonic_time() - self->since_us : 0;
	if (busy_us < STALLED_US) {
		send_ping_back(peer_ref(from));
		return true;
	}
	if (!self->is_logged)
		log_error("the store has not answered for %d s", (int)(busy_us / SECOND_US));
	self->is_logged = true;
	worker_submit(from->controller, do_nothing, send_ping_back, peer_ref(from));
	return true;
}
