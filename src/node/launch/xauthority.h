/* The file in which X clients find the key to a display. Only plain cookies are understood. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define XAUTHORITY_SCHEME "MIT-MAGIC-COOKIE-1"
#define XAUTHORITY_COOKIE_BYTES 16

typedef enum {
	XAUTHORITY_IPV4 = 0,
	XAUTHORITY_IPV6 = 6,
	XAUTHORITY_LOCAL = 256, /* the address is a host name */
	XAUTHORITY_ANY = 65535,
} xauthority_family;

typedef struct {
	xauthority_family family;
	const void *address;
	size_t address_size;
	uint32_t number;
} xauthority_display;

/* A file's content, with the one cookie of this display number on any host. */
GString *xauthority_format(uint32_t number, const uint8_t cookie[XAUTHORITY_COOKIE_BYTES]);

/* The first cookie for `display`. It points into `file`; NULL if there is none. */
const uint8_t *xauthority_find(const GString *file, const xauthority_display *display);
