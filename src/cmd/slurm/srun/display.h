/* The X server that $DISPLAY names, and the user's key to it. */
#pragma once

#include <stdint.h>
#include <sys/socket.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct {
	struct sockaddr_storage address;
	socklen_t address_size;
	const uint8_t *cookie; /* NULL if the user has none, which a server may allow */
} display;

/* Fails unless a server accepts connections there. It may block on a name look-up. */
display *display_find(const char *name, arena *pool, GError **error);

/* A socket whose connection may still be under way, or -1. */
int display_connect(const display *server);
