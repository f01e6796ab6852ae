#include "node/launch/label.h"

#include <string.h>

char *label_format(uint32_t rank, uint32_t task_count)
{
	char widest[16];
	int width = g_snprintf(widest, sizeof(widest), "%u", task_count - 1);
	return g_strdup_printf("%*u: ", width, rank);
}

static void relabel(GString *out, const char *old, const char *new, const char *data, size_t size,
		    bool *mid_line)
{
	size_t old_size = strlen(old);
	for (const char *at = data, *end = data + size; at < end;) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));
		const char *next = newline ? newline + 1 : end;
		if (!*mid_line) {
			g_string_append(out, new);
			if ((size_t)(next - at) >= old_size && !memcmp(at, old, old_size))
				at += old_size;
		}
		g_string_append_len(out, at, next - at);
		*mid_line = !newline;
		at = next;
	}
}

void label_lines(GString *out, const char *label, const char *data, size_t size, bool *mid_line)
{
	relabel(out, "", label, data, size, mid_line);
}

void label_remove(GString *out, const char *label, const char *data, size_t size, bool *mid_line)
{
	relabel(out, label, "", data, size, mid_line);
}
