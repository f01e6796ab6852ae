/* Work on the store, off the loop and one piece at a time, in the order asked. It has one thread of
 * its own: libuv's pool would hand the store from thread to thread, each with a heap of its own. */
#include "controller/internal.h"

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
