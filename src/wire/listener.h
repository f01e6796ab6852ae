/* Accepts connections on a libuv loop. */
#pragma once

#include <uv.h>

typedef struct listener listener;

/* Takes over `socket`. The callback owns the new socket, and must not free the listener. */
listener *listener_new(uv_loop_t *loop, int socket, void (*accepted)(void *context, int socket),
		       void *context);
void listener_free(listener *self);
