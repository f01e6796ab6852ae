/* Accepts connections on a libuv loop. */
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef struct listener listener;

/* Takes over `socket`. The callback owns the new socket, and must not free the listener. */
listener *listener_new(uv_loop_t *loop, int socket, void (*accepted)(void *context, int socket),
		       void *context);
void listener_free(listener *self);

/* For all listeners of the process, since they draw on the same descriptors. */
typedef struct {
	bool (*has_room)(void *context);  /* for one more; otherwise callers wait in the backlog */
	void (*exhausted)(void *context); /* the kernel has had no descriptor for a caller */
	void *context;
} listener_guard;
void listener_guard_all(const listener_guard *guard);
