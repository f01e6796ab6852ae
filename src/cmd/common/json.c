#include "cmd/common/json.h"

#include <glib.h>
#include <stdio.h>

#define STYLE (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

json_t *json_text(const char *text)
{
	if (!text)
		return json_null();
	const char *end = NULL;
	if (g_utf8_validate(text, -1, &end))
		return json_string_nocheck(text);
	g_autoptr(GString) valid = g_string_new(NULL);
	for (; !g_utf8_validate(text, -1, &end); text = end + 1) {
		g_string_append_len(valid, text, end - text);
		g_string_append_printf(valid, "\\x%02x", (guchar)*end);
	}
	return json_string_nocheck(g_string_append(valid, text)->str);
}

static int put(const char *bytes, size_t size, void *context)
{
	return fwrite_unlocked(bytes, 1, size, stdout) == size ? 0 : -1;
}

void json_print(json_t *value)
{
	json_dump_callback(value, put, NULL, STYLE);
	putchar('\n');
	json_decref(value);
}

void json_listing_add(json_listing *self, json_t *item)
{
	if (self->count++)
		fputs(",\n", stdout);
	else
		printf("{\"%s\": [\n", self->key);
	json_dump_callback(item, put, NULL, STYLE);
	json_decref(item);
}

void json_listing_end(json_listing *self, json_t *rest)
{
	if (self->count)
		fputs("\n]", stdout);
	else
		printf("{\"%s\": []", self->key);
	if (json_object_size(rest)) {
		fputs(", ", stdout);
		json_dump_callback(rest, put, NULL, STYLE | JSON_EMBED);
	}
	puts("}");
	json_decref(rest);
}
