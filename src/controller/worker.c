/* Work on the store, off the loop and one piece at a time, in the order asked. */
#include "controller/internal.h"

typedef struct {
	uv_work_t request;
	controller *controller;
	void (*work)(void *data);
	void (*done)(void *data);
	void *data;
} task;

static void start_first(controller *self);

static void on_work(uv_work_t *request)
{
	task *current = (task *)request;
	current->work(current->data);
}

/* The next task starts only after `done`, which may therefore use the store itself. */
static void on_done(uv_work_t *request, int status)
{
	g_autofree task *current = (task *)request;
	controller *self = current->controller;
	current->done(current->data);
	g_queue_pop_head(&self->tasks);
	start_first(self);
}

static void start_first(controller *self)
{
	task *first = g_queue_peek_head(&self->tasks);
	if (first)
		uv_queue_work(self->loop, &first->request, on_work, on_done);
}

void worker_submit(controller *self, void (*work)(void *data), void (*done)(void *data), void *data)
{
	task *added = g_new(task, 1);
	*added = (task){ .controller = self, .work = work, .done = done, .data = data };
	g_queue_push_tail(&self->tasks, added);
	if (self->tasks.length == 1)
		start_first(self);
}
