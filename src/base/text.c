#include "base/text.h"

#include <sys/random.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

size_t text_count_plain(const char *text)
{
	size_t count = 0;
	while (text[count] >= ' ' && text[count] <= '~')
		count++;
	return count;
}

void text_append_printable(GString *out, const char *text)
{
	size_t plain = text_count_plain(text);
	g_string_append_len(out, text, (gssize)plain);
	text += plain;
	while (*text) {
		gunichar character = (guchar)*text;
		if (character >= 0x80)
			character = g_utf8_get_char_validated(text, -1);
		bool valid = character <= 0x10FFFF;
		bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
		bool reorders = (character >= 0x202A && character <= 0x202E) ||
				(character >= 0x2066 && character <= 0x2069);
		if (valid && !control && !reorders) {
			const char *next = g_utf8_next_char(text);
			g_string_append_len(out, text, next - text);
			text = next;
			continue;
		}
		if (*text == '\n')
			g_string_append(out, "\\n");
		else if (*text == '\t')
			g_string_append(out, "\\t");
		else
			g_string_append_printf(out, "\\x%02x", (guchar)*text);
		text++;
	}
}

char *text_printable(const char *text)
{
	GString *out = g_string_new(NULL);
	text_append_printable(out, text);
	return g_string_free(out, FALSE);
}

/* A NUL shows that binary data follows the text, as in a self-extracting script, and that data must
 * not change. So there the line ends are those of the first line, as far as the file is UTF-8. */
static size_t convertible_length(const GString *text)
{
	if (strlen(text->str) == text->len)
		return text->len;
	const char *end = text->str;
	if (text->str[strcspn(text->str, "\r\n")] == '\r')
		g_utf8_validate(text->str, -1, &end);
	return (size_t)(end - text->str);
}

void text_normalize(GString *text)
{
	if (g_str_has_prefix(text->str, "\xFF\xFE") || g_str_has_prefix(text->str, "\xFE\xFF")) {
		gsize size = 0;
		g_autofree char *utf8 = g_convert(text->str, (gssize)text->len, "UTF-8", "UTF-16",
						  NULL, &size, NULL);
		if (utf8)
			g_string_append_len(g_string_truncate(text, 0), utf8, (gssize)size);
	}
	size_t from = g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	size_t end = convertible_length(text), length = 0;
	bool has_lf = memchr(text->str, '\n', end);
	for (; from < text->len; from++) {
		if (from >= end || text->str[from] != '\r')
			text->str[length++] = text->str[from];
		else if (!has_lf)
			text->str[length++] = '\n';
		else if (from + 1 < text->len && text->str[from + 1] != '\n')
			text->str[length++] = '\r';
	}
	g_string_truncate(text, length);
}

/* How many letters must be added, dropped or changed. */
static size_t edit_distance(const char *from, const char *to)
{
	size_t length = strlen(to);
	g_autofree size_t *costs = g_new(size_t, length + 1);
	for (size_t k = 0; k <= length; k++)
		costs[k] = k;
	for (; *from; from++) {
		size_t diagonal = costs[0]++;
		for (size_t k = 1; k <= length; k++) {
			size_t changed =
				diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[k - 1]));
			diagonal = costs[k];
			costs[k] = MIN(changed, MIN(costs[k], costs[k - 1]) + 1);
		}
	}
	return costs[length];
}

const char *text_nearest(const char *text, const char *const *words, size_t count)
{
	size_t length = strlen(text);
	size_t least = MIN(length / 2, 3);
	const char *nearest = NULL;
	for (size_t i = 0; i < count; i++) {
		size_t distance =
			length > strlen(words[i]) + least ? least : edit_distance(text, words[i]);
		if (distance < least) {
			least = distance;
			nearest = words[i];
		}
	}
	return nearest;
}

char *text_run_lengths(const uint32_t *counts, size_t length)
{
	GString *text = g_string_new(NULL);
	for (size_t first = 0, end = 0; first < length; first = end) {
		while (end < length && counts[end] == counts[first])
			end++;
		g_string_append_printf(text, "%s%u", first ? "," : "", counts[first]);
		if (end - first > 1)
			g_string_append_printf(text, "(x%zu)", end - first);
	}
	return g_string_free(text, FALSE);
}

char *text_random_hex(size_t bytes)
{
	g_autofree guchar *random = g_malloc0(bytes);
	for (size_t filled = 0; filled < bytes;) {
		ssize_t got = getrandom(random + filled, bytes - filled, 0);
		if (got < 0 && errno != EINTR)
			g_error("getrandom: %s", g_strerror(errno));
		filled += (size_t)MAX(got, 0);
	}
	GString *text = g_string_sized_new(2 * bytes);
	for (size_t i = 0; i < bytes; i++)
		g_string_append_printf(text, "%02x", random[i]);
	return g_string_free(text, FALSE);
}

guint text_hash_any_case(const void *text)
{
	guint hash = 0;
	for (const char *at = text; *at; at++)
		hash = hash * 33 + (guchar)g_ascii_tolower(*at);
	return hash;
}

gboolean text_equal_any_case(const void *a, const void *b)
{
	return !g_ascii_strcasecmp(a, b);
}
