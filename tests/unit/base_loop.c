#include <fcntl.h>

#include "unit.h"

#include "base/loop.h"

typedef struct {
	void *object;
	int calls;
} probe;

/* Closing a loop fails while any handle is still open. */
static void run_to_the_end(uv_loop_t *loop)
{
	uv_run(loop, UV_RUN_DEFAULT);
	assert_int_equal(uv_loop_close(loop), 0);
}

static void free_timer(void *context)
{
	probe *self = context;
	self->calls++;
	loop_timer_free(self->object);
}

static void free_watch(void *context)
{
	probe *self = context;
	self->calls++;
	loop_watch_free(self->object);
}

static void free_signal(void *context, int number)
{
	probe *self = context;
	self->calls += number == SIGUSR1;
	loop_signal_free(self->object);
}

TEST(a_timer_keeps_its_last_setting_and_is_never_early)
{
	uv_loop_t loop;
	uv_loop_init(&loop);
	probe timer = { loop_timer_new(&loop, free_timer, &timer) };
	int64_t when_us = clock_now_us() + 5500;
	loop_timer_after(timer.object, 0);
	loop_timer_at(timer.object, when_us);
	run_to_the_end(&loop);
	assert_int_equal(timer.calls, 1);
	assert_true(clock_now_us() >= when_us);
}

TEST(a_timer_set_to_never_is_stopped)
{
	uv_loop_t loop;
	uv_loop_init(&loop);
	probe timer = { loop_timer_new(&loop, free_timer, &timer) };
	loop_timer_after(timer.object, 0);
	loop_timer_at(timer.object, TIME_NEVER);
	uv_run(&loop, UV_RUN_DEFAULT);
	assert_int_equal(timer.calls, 0);
	loop_timer_free(timer.object);
	run_to_the_end(&loop);
}

TEST(a_paused_watch_is_silent_and_a_hang_up_calls_back)
{
	uv_loop_t loop;
	uv_loop_init(&loop);
	int ends[2];
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	probe watch = { loop_watch_new(&loop, ends[0], UV_READABLE, free_watch, &watch) };
	loop_watch_set(watch.object, 0);
	close(ends[1]);
	uv_run(&loop, UV_RUN_NOWAIT);
	assert_int_equal(watch.calls, 0);
	loop_watch_set(watch.object, UV_READABLE);
	run_to_the_end(&loop);
	assert_int_equal(watch.calls, 1);
	assert_int_equal(fcntl(ends[0], F_GETFD), -1);
}

TEST(a_released_watch_leaves_its_descriptor_open)
{
	uv_loop_t loop;
	uv_loop_init(&loop);
	int ends[2];
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	loop_watch *watch = loop_watch_new(&loop, ends[1], UV_WRITABLE, free_watch, NULL);
	assert_int_equal(loop_watch_release(watch), ends[1]);
	run_to_the_end(&loop);
	assert_int_equal(close(ends[1]), 0);
	close(ends[0]);
}

TEST(a_signal_arrives_through_the_loop)
{
	uv_loop_t loop;
	uv_loop_init(&loop);
	probe handler = { loop_signal_new(&loop, SIGUSR1, free_signal, &handler) };
	raise(SIGUSR1);
	assert_int_equal(handler.calls, 0);
	run_to_the_end(&loop);
	assert_int_equal(handler.calls, 1);
}
