/* What the libFuzzer targets share. A target fails by crashing, leaking, or breaking a g_assert. */
#pragma once

#include <glib.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Up to the first NUL. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return size ? g_strndup((const char *)data, size) : g_strdup("");
}
