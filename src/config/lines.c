#include "config/lines.h"

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t"
#define INCLUDE "include"
#define INCLUDE_MAX_DEPTH 16

typedef struct {
	config_lines *list;
	const char *name;
	bool is_file;
	int depth; /* of Include */
} source;

static void clear_pair(void *data)
{
	config_pair *pair = data;
	g_free(pair->key);
	g_free(pair->value);
}

static void clear_line(void *data)
{
	config_line *line = data;
	g_free(line->origin);
	g_free(line->text);
	g_array_unref(line->pairs);
}

static void free_line(void *line)
{
	g_rc_box_release_full(line, clear_line);
}

void config_lines_share(config_lines *list, config_line *line)
{
	g_ptr_array_add(list->lines, g_rc_box_acquire(line));
}

config_lines *config_lines_new(void)
{
	return NEW(config_lines, .lines = g_ptr_array_new_with_free_func(free_line));
}

void config_lines_free(config_lines *list)
{
	if (!list)
		return;
	g_ptr_array_unref(list->lines);
	g_free(list);
}

/* Reads a word, or text in double quotes, and moves past it and the blanks that follow. */
static char *scan_value(const char **text, GError **error)
{
	g_autoptr(GString) value = g_string_new(NULL);
	bool quoted = false;
	const char *at = *text;
	for (; *at && (quoted || !strchr(BLANKS, *at)); at++) {
		if (*at == '\\' && at[1] == '#')
			at++;
		if (*at == '"')
			quoted = !quoted;
		else
			g_string_append_c(value, *at);
	}
	if (quoted) {
		fail(error, ERROR_INVALID, "a quote is not closed; end the value with '\"'");
		return NULL;
	}
	*text = at + strspn(at, BLANKS);
	return g_string_free(g_steal_pointer(&value), FALSE);
}

static bool starts_with_pair(const char *text)
{
	return text[strcspn(text, BLANKS "=\"")] == '=';
}

static bool scan_pair(const char **text, GArray *pairs, GError **error)
{
	size_t length = strcspn(*text, BLANKS "=");
	const char *equals = *text + length + strspn(*text + length, BLANKS);
	if (!length || *equals != '=')
		return fail(error, ERROR_INVALID,
			    "'%.*s' is not KEY=VALUE; put a value that has blanks in double quotes",
			    (int)MIN(strcspn(*text, BLANKS), 80), *text);
	const char *key = *text;
	if (length == strlen(SECRET_KEY) && !g_ascii_strncasecmp(key, SECRET_KEY, length))
		return fail(error, ERROR_INVALID, SECRET_KEY " needs a line of its own");
	*text = equals + 1 + strspn(equals + 1, BLANKS);
	/* "A= B=1" is two pairs, and "A = B=1" is one. */
	bool is_empty = equals == key + length && *text > equals + 1 && starts_with_pair(*text);
	config_pair pair = { .value = is_empty ? g_strdup("") : scan_value(text, error) };
	if (!pair.value)
		return false;
	pair.key = g_strndup(key, length);
	g_array_append_val(pairs, pair);
	return true;
}

static bool add_pairs(config_lines *list, const char *origin, const char *text, GError **error)
{
	g_autoptr(GArray) pairs = array_with_clear(sizeof(config_pair), clear_pair);
	for (const char *at = text; *at;) {
		if (!scan_pair(&at, pairs, error))
			return false;
	}
	config_line *line = g_rc_box_new(config_line);
	*line = (config_line){ g_strdup(origin), g_strdup(text), g_steal_pointer(&pairs) };
	g_ptr_array_add(list->lines, line);
	return true;
}

/* A line that has been read elsewhere. Takes over the strings of `pair`. */
static void config_lines_add_pair(config_lines *list, const char *origin, const char *text,
				  config_pair pair)
{
	add_pairs(list, origin, "", NULL);
	config_line *line = list->lines->pdata[list->lines->len - 1];
	text_replace(&line->text, text);
	g_array_append_val(line->pairs, pair);
}

/* Appends the line at *text, less its comment, and moves to the next. Returns whether a backslash
 * continues it. */
static bool scan_physical_line(const char **text, GString *line, bool *quoted)
{
	const char *start = *text;
	const char *end = start;
	for (; *end && *end != '\n'; end++) {
		if (*end == '#' && !*quoted && (end == start || end[-1] != '\\'))
			break;
		*quoted ^= *end == '"';
	}
	*text = strchrnul(end, '\n');
	*text += **text == '\n';
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	bool continues = end > start && end[-1] == '\\';
	while (end > start && end[-1] == '\\')
		end--;
	g_string_append_len(line, start, end - start);
	return continues;
}

/* What follows the word Include, or NULL for another kind of line. */
static const char *include_argument(const char *line)
{
	size_t length = strcspn(line, BLANKS);
	if (length != strlen(INCLUDE) || g_ascii_strncasecmp(line, INCLUDE, length))
		return NULL;
	return line + length + strspn(line + length, BLANKS);
}

/* "%c" stands for the ClusterName so far. */
static char *with_cluster_name(const config_lines *list, const char *path)
{
	const char *name = "%c";
	FOR_POINTERS (const config_line *, line, list->lines) {
		if (config_line_starts_with(line, "ClusterName"))
			name = config_line_pair(line, 0)->value;
	}
	GString *text = g_string_new(path);
	g_string_replace(text, "%c", name, 0);
	return g_string_free(text, FALSE);
}

static char *include_path(const source *from, const char *argument, GError **error)
{
	g_autofree char *written = scan_value(&argument, error);
	if (!written)
		return NULL;
	g_autofree char *path =
		strstr(written, "%c") ? with_cluster_name(from->list, written) : g_strdup(written);
	if (!*path || *argument)
		return fail_null(error, ERROR_INVALID,
				 "Include takes one file, as in 'Include nodes.conf'");
	if (from->depth == INCLUDE_MAX_DEPTH) {
		fail(error, ERROR_INVALID,
		     "Include is nested more than %d deep; does a file include itself?",
		     INCLUDE_MAX_DEPTH);
		return NULL;
	}
	if (!from->is_file || !strchr(from->name, '/') || g_path_is_absolute(path))
		return g_steal_pointer(&path);
	g_autofree char *folder = g_path_get_dirname(from->name);
	return g_build_filename(folder, path, NULL);
}

static GString *read_file(config_lines *list, const char *path, GError **error)
{
	g_autoptr(GString) text = file_read(path, CONFIG_MAX_BYTES, error);
	if (!text)
		return NULL;
	/* A file counts for something even if it is empty, which bounds the number of them. */
	list->bytes_read += MAX(text->len, KIB);
	if (list->bytes_read > CONFIG_MAX_BYTES)
		return fail_null(error, ERROR_INVALID,
				 "with %s, the files exceed the limit of %zu bytes", path,
				 CONFIG_MAX_BYTES);
	text_normalize(text);
	if (strlen(text->str) != text->len) {
		fail(error, ERROR_INVALID, "%s is not plain text; save it as UTF-8", path);
		return NULL;
	}
	return g_steal_pointer(&text);
}

/* A password may hold '#', so a comment starts only after a blank, outside libpq's quotes. */
static size_t length_without_comment(const char *value)
{
	bool quoted = false;
	const char *at = value;
	for (; *at && *at != '\n'; at++) {
		if (*at == '#' && !quoted && strchr(BLANKS, at[-1]))
			break;
		if (*at == '\\' && at[1] && at[1] != '\n')
			at++;
		else
			quoted ^= *at == '\'';
	}
	return (size_t)(at - value);
}

/* If the line at *text is one, adds it to the list and moves to the next. */
static bool secret_take_line(config_lines *list, const char *origin, const char **text)
{
	const char *at = *text + strspn(*text, BLANKS);
	if (g_ascii_strncasecmp(at, SECRET_KEY, strlen(SECRET_KEY)))
		return false;
	at += strlen(SECRET_KEY);
	at += strspn(at, BLANKS);
	if (*at++ != '=')
		return false;
	g_autofree char *written = g_strstrip(g_strndup(at, length_without_comment(at)));
	size_t length = strlen(written);
	bool enclosed = length >= 2 && written[0] == '"' && written[length - 1] == '"';
	config_pair pair = { g_strdup(SECRET_KEY),
			     enclosed ? g_strndup(written + 1, length - 2) : g_strdup(written) };
	g_autofree char *whole = g_strconcat(SECRET_KEY "=", written, NULL);
	config_lines_add_pair(list, origin, whole, pair);
	*text = strchrnul(at, '\n');
	*text += **text == '\n';
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most INCLUDE_MAX_DEPTH deep */
static bool add_source(const source *from, GString *text, GError **error)
{
	/* Or, where a lone CR ends the lines, one comment would hide all that follows. */
	g_strdelimit(text->str, "\r", '\n');
	g_autoptr(GString) joined = g_string_new(NULL);
	unsigned number = 1;
	for (const char *at = text->str; *at; number++) {
		g_autofree char *origin = from->is_file
						  ? g_strdup_printf("%s:%u", from->name, number)
						  : g_strdup(from->name);
		if (secret_take_line(from->list, origin, &at))
			continue;
		g_string_truncate(joined, 0);
		for (bool quoted = false; scan_physical_line(&at, joined, &quoted);)
			number++;
		const char *line = g_strstrip(joined->str);
		const char *argument = include_argument(line);
		if (!*line || (!argument && add_pairs(from->list, origin, line, error)))
			continue;
		g_autofree char *path = argument ? include_path(from, argument, error) : NULL;
		g_autoptr(GString) included = path ? read_file(from->list, path, error) : NULL;
		if (!included) {
			g_prefix_error(error, "%s: ", origin);
			return false;
		}
		if (!add_source(&(source){ from->list, path, true, from->depth + 1 }, included,
				error))
			return false;
	}
	return true;
}

bool config_lines_add_file(config_lines *list, const char *path, GError **error)
{
	g_autoptr(GString) text = read_file(list, path, error);
	return text && add_source(&(source){ list, path, .is_file = true }, text, error);
}

bool config_lines_add_text(config_lines *list, const char *origin, const char *text, GError **error)
{
	g_autoptr(GString) copy = g_string_new(text);
	return add_source(&(source){ list, origin }, copy, error);
}

char *config_lines_format(const config_lines *list)
{
	GString *text = g_string_new(NULL);
	FOR_POINTERS (const config_line *, line, list->lines) {
		g_string_append_printf(text, "%s\n", line->text);
	}
	return g_string_free(text, FALSE);
}

const char *config_line_value(const config_line *line, const char *name)
{
	for (guint i = line->pairs->len; i-- > 0;) {
		const config_pair *pair = config_line_pair(line, i);
		if (!g_ascii_strcasecmp(pair->key, name))
			return pair->value;
	}
	return NULL;
}

bool config_line_is_secret(const config_line *line)
{
	return config_line_starts_with(line, SECRET_KEY);
}
