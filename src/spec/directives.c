/* The #SBATCH lines of a script: those that start in column one, before its first command. */
#include "spec/internal.h"

#define MARK "#SBATCH"
#define MAX_WARNINGS 10

typedef struct {
	arena *pool;
	const batch_script *script;
	script_directives *found;
	refusal *why;
	unsigned number;        /* of the line being read */
	unsigned first_command; /* its line, or 0 before it */
} directive_reader;

static const char *current_place(const directive_reader *reader)
{
	return arena_adopt(reader->pool,
			   g_strdup_printf("%s:%u", reader->script->label, reader->number));
}

G_GNUC_PRINTF(2, 3) static void warn(directive_reader *reader, const char *format, ...)
{
	if (reader->found->warnings->len >= MAX_WARNINGS)
		return;
	g_autofree char *text = FORMATTED(format);
	char *warning = g_strdup_printf("%s: %s", current_place(reader), text);
	g_ptr_array_add(reader->found->warnings, arena_adopt(reader->pool, warning));
}

static bool is_separator(const char *word)
{
	return word &&
	       (!g_ascii_strcasecmp(word, "hetjob") || !g_ascii_strcasecmp(word, "packjob"));
}

/* `last` is the setting before the stray words, if the line has one. */
static bool explain_stray(refusal *why, const setting *last, char *const *stray)
{
	refusal_set(why, REFUSAL_VALUE, "Invalid directive found in batch script: %s", *stray);
	if (!last || !last->value)
		return refusal_hint(why,
				    "a directive holds options, which start with '-'; a comment "
				    "starts with '#'");
	if (!strcmp(last->value, "=") || !*last->value)
		return refusal_hint(why, "no blank may stand beside '=': write --%s=%s",
				    last->option->name, *stray);
	g_autoptr(GString) whole = g_string_new(last->value);
	for (; *stray && **stray != '-'; stray++)
		g_string_append_printf(whole, " %s", *stray);
	return refusal_hint(why, "a value with blanks needs quotes: write --%s=\"%s\"",
			    last->option->name, whole->str);
}

static bool check_setting(directive_reader *reader, const setting *given, bool line_has_variable)
{
	const option_row *row = given->option;
	if (row->flags & AT_ONCE) {
		refusal_set(reader->why, REFUSAL_VALUE,
			    "Invalid directive found in batch script: --%s", row->name);
		return refusal_hint(reader->why, "--%s belongs on the command line", row->name);
	}
	if (!line_has_variable || !given->value || !strchr(given->value, '$'))
		return true;
	if (!(row->flags & IS_PATH)) {
		warn(reader, "no shell reads a directive, so --%s is '%s' as it stands", row->name,
		     given->value);
		return true;
	}
	refusal_set(reader->why, REFUSAL_VALUE, "Invalid --%s specification", row->name);
	return refusal_hint(
		reader->why,
		"no shell reads a directive, so '%s' would not be expanded; write ~/ for "
		"your home folder%s, or give --%s on the command line",
		given->value, row->flags & IS_PATTERN ? " and %j for the job id" : "", row->name);
}

static bool read_options(directive_reader *reader, split_line split, const char *line,
			 const char *place)
{
	if (split.has_typographic) {
		refusal_set(reader->why, REFUSAL_VALUE,
			    "Invalid directive found in batch script: %s", line);
		return false;
	}
	if (split.open_quote) {
		refusal_set(reader->why, REFUSAL_FATAL, "%s: line %u: Unmatched `%c` in [%s]",
			    reader->script->label, reader->number, split.open_quote,
			    line + strlen(MARK));
		return refusal_hint(reader->why, "close the quote, or write \\%c",
				    split.open_quote);
	}
	char *const *words = split.words;
	if (is_separator(*words)) {
		reader->found->part_count++;
		words++;
	}
	GPtrArray *settings = reader->found->settings;
	guint first = settings->len;
	setting_reader options = { .pool = reader->pool,
				   .command = SBATCH,
				   .model = { .origin = FROM_SCRIPT,
					      .part = reader->found->part_count - 1,
					      .place = place,
					      .line = line },
				   .settings = settings,
				   .why = reader->why };
	if (!scan_options(&options, &words))
		return false;
	if (*words)
		return explain_stray(
			reader->why,
			settings->len > first ? settings->pdata[settings->len - 1] : NULL, words);
	for (guint i = first; i < settings->len; i++) {
		if (!check_setting(reader, settings->pdata[i], split.has_variable))
			return false;
	}
	return true;
}

static bool read_directive(directive_reader *reader, char *line)
{
	static const line_syntax syntax = { .quotes = "\"'", .comment_in_word = true };
	split_line split = lines_split(reader->pool, line + strlen(MARK), &syntax);
	/* A comment may hold any characters, so messages leave it out. */
	line[strlen(MARK) + split.length] = '\0';
	const char *place = current_place(reader);
	if (read_options(reader, split, line, place))
		return true;
	typography_hint(reader->why, line);
	return refusal_locate(reader->why, place);
}

static bool read_line(directive_reader *reader, const char *start, size_t length)
{
	const char *word = start + strspn(start, " \t\f\v\r");
	if (word == start + length)
		return true;
	if (*word != '#' && !reader->first_command)
		reader->first_command = reader->number;
	if (strncmp(word, MARK, strlen(MARK))) {
		bool foreign = !strncmp(start, "#PBS ", 5) || !strncmp(start, "#BSUB ", 6);
		if (foreign && !reader->first_command && !reader->found->foreign)
			reader->found->foreign = current_place(reader);
		return true;
	}
	if (reader->first_command) {
		warn(reader, "this " MARK " line is ignored: it follows the command in line %u",
		     reader->first_command);
		return true;
	}
	if (word != start) {
		warn(reader, "this " MARK " line is ignored: it is indented");
		return true;
	}
	return read_directive(reader, arena_adopt(reader->pool, g_strndup(start, length)));
}

bool directives_read(arena *pool, const batch_script *script, script_directives *found,
		     refusal *why)
{
	directive_reader reader = { .pool = pool,
				    .script = script,
				    .found = found,
				    .why = why,
				    .number = script->first_line };
	found->part_count = 1;
	/* This stops at the first NUL, where binary data has begun. */
	for (const char *line = script->text; *line; reader.number++) {
		const char *end = strchrnul(line, '\n');
		if (!read_line(&reader, line, (size_t)(end - line)))
			return false;
		line = *end ? end + 1 : end;
	}
	return true;
}
