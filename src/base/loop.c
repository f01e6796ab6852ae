#include "base/loop.h"

#include <unistd.h>

/* The wall clock may step, so a long wait is cut into pieces, and looks at it after each. */
#define LONGEST_WAIT_MS 60000

struct loop_timer {
	uv_timer_t handle;
	loop_callback *callback;
	void *context;
	int64_t when_us; /* 0 for a delay */
};

struct loop_watch {
	uv_poll_t handle;
	loop_callback *callback;
	void *context;
	int fd;
	int events;
};

struct loop_signal {
	uv_signal_t handle;
	void (*callback)(void *context, int number);
	void *context;
};

/* Each object starts with its handle. */
static void free_object(uv_handle_t *handle)
{
	g_free(handle);
}

static void on_timer(uv_timer_t *handle)
{
	loop_timer *timer = (loop_timer *)handle;
	if (timer->when_us > clock_now_us())
		loop_timer_at(timer, timer->when_us);
	else
		timer->callback(timer->context);
}

loop_timer *loop_timer_new(uv_loop_t *loop, loop_callback *callback, void *context)
{
	loop_timer *timer = NEW(loop_timer, .callback = callback, .context = context);
	uv_timer_init(loop, &timer->handle);
	return timer;
}

void loop_timer_after(loop_timer *timer, uint64_t delay_ms)
{
	timer->when_us = 0;
	uv_update_time(timer->handle.loop);
	uv_timer_start(&timer->handle, on_timer, delay_ms, 0);
}

void loop_timer_at(loop_timer *timer, int64_t when_us)
{
	if (when_us == TIME_NEVER) {
		loop_timer_stop(timer);
		return;
	}
	uint64_t delay_ms = clock_ms_until(when_us);
	loop_timer_after(timer, MIN(delay_ms, LONGEST_WAIT_MS));
	timer->when_us = when_us;
}

void loop_timer_until(loop_timer *timer, int64_t when_us)
{
	if (when_us == TIME_NEVER)
		loop_timer_stop(timer);
	else
		loop_timer_after(timer, clock_ms_until(when_us) + 1);
}

void loop_timer_stop(loop_timer *timer)
{
	uv_timer_stop(&timer->handle);
}

void loop_timer_free(loop_timer *timer)
{
	if (timer)
		uv_close((uv_handle_t *)timer, free_object);
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
	loop_watch *watch = (loop_watch *)handle;
	/* libuv stops watching after an error, though there may be data left to read. */
	if (status < 0)
		uv_poll_start(handle, watch->events, on_poll);
	watch->callback(watch->context);
}

loop_watch *loop_watch_new(uv_loop_t *loop, int fd, int events, loop_callback *callback,
			   void *context)
{
	loop_watch *watch = NEW(loop_watch, .callback = callback, .context = context, .fd = fd);
	int status = uv_poll_init(loop, &watch->handle, fd);
	if (status < 0)
		g_error("cannot watch descriptor %d: %s", fd, uv_strerror(status));
	loop_watch_set(watch, events);
	return watch;
}

void loop_watch_set(loop_watch *watch, int events)
{
	if (events == watch->events)
		return;
	watch->events = events;
	uv_poll_start(&watch->handle, events, on_poll);
}

int loop_watch_fd(const loop_watch *watch)
{
	return watch->fd;
}

int loop_watch_release(loop_watch *watch)
{
	uv_close((uv_handle_t *)watch, free_object);
	return watch->fd;
}

void loop_watch_free(loop_watch *watch)
{
	if (watch)
		close(loop_watch_release(watch));
}

static void on_signal(uv_signal_t *handle, int number)
{
	loop_signal *signal = (loop_signal *)handle;
	signal->callback(signal->context, number);
}

loop_signal *loop_signal_new(uv_loop_t *loop, int number,
			     void (*callback)(void *context, int number), void *context)
{
	loop_signal *signal = NEW(loop_signal, .callback = callback, .context = context);
	uv_signal_init(loop, &signal->handle);
	uv_signal_start(&signal->handle, on_signal, number);
	return signal;
}

void loop_signal_free(loop_signal *signal)
{
	if (signal)
		uv_close((uv_handle_t *)signal, free_object);
}

static void stop_loop(void *loop, int number)
{
	uv_stop(loop);
}

void loop_stop_on_signals(uv_loop_t *loop)
{
	loop_signal_new(loop, SIGTERM, stop_loop, loop);
	loop_signal_new(loop, SIGINT, stop_loop, loop);
}
