/* Timers, descriptors and signals on a libuv loop, as objects that can be freed at any moment,
 * also from their own callback. The destructors accept NULL. */
#pragma once

#include <uv.h>

#include "base/base.h"

typedef void loop_callback(void *context);

typedef struct loop_timer loop_timer;
loop_timer *loop_timer_new(uv_loop_t *loop, loop_callback *callback, void *context);
/* These replace an earlier setting. TIME_NEVER stops the timer. */
void loop_timer_after(loop_timer *timer, uint64_t delay_ms);
void loop_timer_at(loop_timer *timer, int64_t when_us);
/* The same, but for as long as that is from now, however the clock is set meanwhile. */
void loop_timer_until(loop_timer *timer, int64_t when_us);
void loop_timer_stop(loop_timer *timer);
void loop_timer_free(loop_timer *timer);

/* Owns `fd`, and makes it non-blocking. `events` are UV_READABLE and UV_WRITABLE, or 0 to pause.
 * An error or a hang-up calls back too, and the next read or write then tells of it. */
typedef struct loop_watch loop_watch;
loop_watch *loop_watch_new(uv_loop_t *loop, int fd, int events, loop_callback *callback,
			   void *context);
void loop_watch_set(loop_watch *watch, int events);
int loop_watch_fd(const loop_watch *watch);
/* Frees the watch, and hands the descriptor back. */
int loop_watch_release(loop_watch *watch);
void loop_watch_free(loop_watch *watch);

typedef struct loop_signal loop_signal;
loop_signal *loop_signal_new(uv_loop_t *loop, int number,
			     void (*callback)(void *context, int number), void *context);
void loop_signal_free(loop_signal *signal);
/* For a daemon: from now on, SIGTERM and SIGINT stop the loop. */
void loop_stop_on_signals(uv_loop_t *loop);
