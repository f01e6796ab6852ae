#include "cmd/common/options/lines.h"

#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "cmd/common/options/typography.h"

static void convert_utf16(GString *text)
{
	bool little_endian = g_str_has_prefix(text->str, "\xFF\xFE");
	if (text->len % 2 || (!little_endian && !g_str_has_prefix(text->str, "\xFE\xFF")))
		return;
	size_t count = text->len / 2;
	g_autofree gunichar2 *units = g_memdup2(text->str, text->len);
	for (size_t i = 0; i < count; i++)
		units[i] = little_endian ? GUINT16_FROM_LE(units[i]) : GUINT16_FROM_BE(units[i]);
	glong converted = 0;
	g_autofree char *utf8 = g_utf16_to_utf8(units, (glong)count, &converted, NULL, NULL);
	if (utf8 && (size_t)converted == count)
		g_string_assign(text, utf8);
}

static bool is_binary_byte(guchar byte)
{
	return byte == 0x7F || (byte < ' ' && (byte < '\a' || byte > '\r') && byte != '\x1B');
}

/* Where binary data begins: at the start of the first line that is not text. */
static size_t text_length(const GString *text)
{
	if (!memchr(text->str, '\0', text->len))
		return text->len;
	size_t line = 0;
	for (size_t at = 0; !is_binary_byte((guchar)text->str[at]); at++) {
		if (at == line && g_utf8_get_char_validated(text->str + at, -1) > 0x10FFFF)
			break;
		if (text->str[at] == '\n')
			line = at + 1;
	}
	return line;
}

void lines_normalize(GString *text)
{
	convert_utf16(text);
	size_t length = text_length(text);
	g_autoptr(GString) head = g_string_new_len(text->str, (gssize)length);
	/* Old Mac editors end lines in CR alone. */
	if (!strchr(head->str, '\n'))
		g_strdelimit(head->str, "\r", '\n');
	/* The start of binary data can look like lines. Unless the file began with CRLF, only its
	 * first line is safe to touch. */
	size_t first_line = strcspn(head->str, "\r\n");
	if (length < text->len && head->str[first_line] == '\n')
		g_string_truncate(head, length = first_line);
	text_normalize(head);
	g_string_erase(text, 0, (gssize)length);
	g_string_prepend_len(text, head->str, (gssize)head->len);
}

char **lines_read(const char *path, GError **error)
{
	g_autoptr(GString) text = file_read(path, CONFIG_MAX_BYTES, error);
	if (!text)
		return NULL;
	lines_normalize(text);
	if (strlen(text->str) != text->len) {
		fail(error, ERROR_INVALID, "%s is not a text file", path);
		return NULL;
	}
	/* Not g_strsplit, whose search can take time in proportion to the rest of the file. */
	return g_strsplit_set(text->str, "\n", -1);
}

static bool starts_variable(const char *text)
{
	return text[0] == '$' && text[1] && (g_ascii_isalpha(text[1]) || strchr("_{(", text[1]));
}

static char *scan_word(arena *pool, const char **line, const line_syntax *syntax, split_line *split)
{
	g_autoptr(GString) word = g_string_new(NULL);
	const char *at = *line;
	char quote = '\0';
	for (; *at; at++) {
		if (!quote && (g_ascii_isspace(*at) || (*at == '#' && syntax->comment_in_word)))
			break;
		if (*at == '\\' && at[1]) {
			g_string_append_c(word, *++at);
		} else if (quote ? *at == quote : strchr(syntax->quotes, *at) != NULL) {
			quote = (char)(quote ? '\0' : *at);
		} else {
			split->has_variable |= quote != '\'' && starts_variable(at);
			split->has_typographic |= !quote && typography_starts_with_separator(at);
			g_string_append_c(word, *at);
		}
	}
	split->open_quote = quote;
	*line = at;
	return arena_strdup(pool, word->str);
}

split_line lines_split(arena *pool, const char *line, const line_syntax *syntax)
{
	split_line split = { 0 };
	GPtrArray *words = g_ptr_array_new();
	for (const char *start = line;;) {
		split.length = (size_t)(line - start);
		while (g_ascii_isspace(*line))
			line++;
		if (!*line || *line == '#')
			break;
		g_ptr_array_add(words, scan_word(pool, &line, syntax, &split));
	}
	split.count = words->len;
	g_ptr_array_add(words, NULL);
	split.words = arena_adopt(pool, g_ptr_array_free(words, FALSE));
	return split;
}
