#include "cmd/manual/topic.h"

#include <string.h>

/* A line that is indented further than any term goes on with the entry above it. */
#define DEEPEST_TERM 6

/* The cluster commands write "--dir DIR", and the others "--dir=DIR". */
#define OPTION_LINE                                                                                \
	"^ +((?:-(\\w), )?--([\\w-]+)(?:[= ]((?<==)\\S+|[A-Z]\\S*)|\\[=(\\S+)\\])?)(?: "           \
	"+(?!-)(.*))?$"
#define ENTRY_LINE "^  (\\S+(?: \\S+)*)(?:  +(.*))?$"

typedef struct {
	arena *pool;
	GArray *parts;
	GRegex *option, *entry;
} reader;

static size_t indent_of(const char *line)
{
	return strspn(line, " ");
}

static bool goes_on(const char *line)
{
	return line && indent_of(line) > DEEPEST_TERM;
}

/* NULL if the group is empty. */
static const char *fetch(const GMatchInfo *match, int group, arena *pool)
{
	g_autofree char *text = g_match_info_fetch(match, group);
	return text && *text ? arena_strdup(pool, text) : NULL;
}

static topic_part read_option(reader *self, const GMatchInfo *match)
{
	const char *letter = fetch(match, 2, self->pool);
	const char *optional = fetch(match, 5, self->pool);
	return (topic_part){ .kind = PART_OPTION,
			     .term = fetch(match, 1, self->pool),
			     .text = fetch(match, 6, self->pool),
			     .letter = (char)(letter ? *letter : '\0'),
			     .name = fetch(match, 3, self->pool),
			     .value = optional ? optional : fetch(match, 4, self->pool),
			     .value_is_optional = optional != NULL };
}

/* A term with no text, beside it or below, is only a line. */
static topic_part read_indented(reader *self, const char *line, const char *next)
{
	g_autoptr(GMatchInfo) option = NULL;
	g_autoptr(GMatchInfo) entry = NULL;
	topic_part part = { PART_VERBATIM };
	if (g_regex_match(self->option, line, 0, &option))
		part = read_option(self, option);
	else if (g_regex_match(self->entry, line, 0, &entry))
		part = (topic_part){ PART_ENTRY, fetch(entry, 1, self->pool),
				     fetch(entry, 2, self->pool) };
	if (part.term && (part.text || goes_on(next)))
		return part;
	return (topic_part){ PART_VERBATIM, .text = line };
}

/* `last` is NULL after a blank line. */
static topic_part read_at_margin(reader *self, const char *line, const topic_part *last)
{
	if (!last && g_str_has_suffix(line, ":")) {
		char *title = g_strndup(line, strlen(line) - 1);
		return (topic_part){ PART_TITLE, .text = arena_adopt(self->pool, title) };
	}
	return (topic_part){ PART_PROSE, .text = line };
}

static void extend(reader *self, topic_part *part, const char *separator, const char *more)
{
	part->text =
		part->text ? arena_adopt(self->pool, g_strconcat(part->text, separator, more, NULL))
			   : more;
}

static void read_line(reader *self, const char *line, const char *next, bool after_blank)
{
	topic_part *last = after_blank || !self->parts->len
				   ? NULL
				   : &g_array_index(self->parts, topic_part, self->parts->len - 1);
	if (last && last->term && goes_on(line)) {
		extend(self, last, " ", line + indent_of(line));
		return;
	}
	topic_part part =
		*line == ' ' ? read_indented(self, line, next) : read_at_margin(self, line, last);
	if (last && !last->term && last->kind == part.kind)
		extend(self, last, "\n", line);
	else
		g_array_append_val(self->parts, part);
}

bool topic_read(topic *self, const char *help, arena *pool)
{
	g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
	const char *named = *lines && g_str_has_prefix(*lines, "Usage: ")
				    ? g_strstr_len(*lines, -1, self->name)
				    : NULL;
	if (!named)
		return false;
	self->synopsis = g_strstrip(arena_strdup(pool, named + strlen(self->name)));

	g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(topic_part));
	g_autoptr(GRegex) option = g_regex_new(OPTION_LINE, 0, 0, NULL);
	g_autoptr(GRegex) entry = g_regex_new(ENTRY_LINE, 0, 0, NULL);
	reader state = { pool, parts, option, entry };
	for (char **line = lines + 1; *line; line++) {
		if (*g_strchomp(*line))
			read_line(&state, arena_strdup(pool, *line), line[1], !*line[-1]);
	}
	self->parts = arena_copy(pool, parts->data, parts->len * sizeof(topic_part));
	self->end = self->parts + parts->len;
	return true;
}

bool topic_has_option(const topic *self, const char *name)
{
	for (const topic_part *part = self->parts; part < self->end; part++) {
		if (!g_strcmp0(part->name, name))
			return true;
	}
	return false;
}

/* `choices` is one word of a line, such as "list|show". */
static void add_choices(GArray *verbs, topic_verb verb, const char *choices, arena *pool)
{
	g_auto(GStrv) words = g_strsplit(choices, "|", -1);
	for (char **word = words; *word; word++) {
		bool known = false;
		for (guint i = 0; i < verbs->len; i++) {
			const topic_verb *other = &g_array_index(verbs, topic_verb, i);
			known |= !strcmp(other->before, verb.before) && !strcmp(other->word, *word);
		}
		verb.word = arena_strdup(pool, *word);
		if (!known)
			g_array_append_val(verbs, verb);
	}
}

/* What stands for a value has a capital or a bracket. */
static bool is_literal(const char *word)
{
	return word && g_regex_match_simple("^[a-z][a-z_|-]*$", word, 0, 0);
}

static void add_verbs(GArray *verbs, const char *line, topic_verb verb, arena *pool)
{
	g_auto(GStrv) words = g_strsplit(line + indent_of(line), " ", -1);
	if (!is_literal(words[0]))
		return;
	if (!is_literal(words[1])) {
		add_choices(verbs, verb, words[0], pool);
		return;
	}
	add_choices(verbs, (topic_verb){ "", NULL, "", verb.title }, words[0], pool);
	g_auto(GStrv) firsts = g_strsplit(words[0], "|", -1);
	for (char **first = firsts; *first; first++) {
		verb.before = arena_strdup(pool, *first);
		add_choices(verbs, verb, words[1], pool);
	}
}

GArray *topic_verbs(const topic *self, arena *pool)
{
	GArray *verbs = g_array_new(FALSE, FALSE, sizeof(topic_verb));
	const char *title = "";
	for (const topic_part *part = self->parts; part < self->end; part++) {
		if (part->kind == PART_TITLE)
			title = part->text;
		if (!g_regex_match_simple("\\b(commands|checks)\\b", title, G_REGEX_CASELESS, 0))
			continue;
		if (part->kind == PART_ENTRY) {
			add_verbs(verbs, part->term, (topic_verb){ "", NULL, part->text, title },
				  pool);
		} else if (part->kind == PART_VERBATIM) {
			g_auto(GStrv) lines = g_strsplit(part->text, "\n", -1);
			for (char **line = lines; *line; line++)
				add_verbs(verbs, *line, (topic_verb){ "", NULL, "", title }, pool);
		}
	}
	return verbs;
}
