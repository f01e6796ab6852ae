/* The text files that users write for these commands: scripts, host files and --multi-prog files.
 * They read the same whichever editor saved them. */
#include "base/file.h"
#include "base/text.h"
#include "spec/internal.h"

char **lines_read(const char *path, GError **error)
{
	g_autoptr(GString) text = file_read(path, CONFIG_MAX_BYTES, error);
	if (!text)
		return NULL;
	text_normalize(text);
	if (strlen(text->str) != text->len)
		return fail_null(error, ERROR_INVALID, "%s is not a text file", path);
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
