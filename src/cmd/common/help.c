#include "cmd/common/help.h"

#include <stdio.h>

#define WIDTH 80
#define TERM_COLUMN 2
#define TEXT_COLUMN 30

static struct {
	void (*take)(help_page *page, void *context);
	void *context;
} redirection;

help_page *help_new(const char *synopsis, ...)
{
	arena *pool = arena_new();
	help_page *page = arena_alloc(pool, sizeof(*page));
	*page = (help_page){ pool, arena_adopt(pool, FORMATTED(synopsis)),
			     g_array_new(FALSE, FALSE, sizeof(help_part)),
			     g_array_new(FALSE, FALSE, sizeof(help_verb)), TEXT_COLUMN };
	return page;
}

void help_free(help_page *page)
{
	g_array_unref(page->parts);
	g_array_unref(page->verbs);
	arena_free(page->pool);
}

const char *help_printf(help_page *page, const char *format, ...)
{
	return arena_adopt(page->pool, FORMATTED(format));
}

/* `start` is what the first line begins with. */
static const char *wrap(help_page *page, const char *start, const char *text, int indent)
{
	GString *out = g_string_new(start);
	for (size_t line = 0; *text;) {
		int length = (int)strcspn(text, " "), column = (int)(out->len - line);
		bool after_start = !line && column == (int)strlen(start);
		if (after_start ? column + 2 > indent : column + 1 + length > WIDTH) {
			line = g_string_append_c(out, '\n')->len;
			column = 0;
		}
		g_string_append_printf(out, "%*s%.*s", MAX(indent - column, 1), "", length, text);
		text += length + (text[length] == ' ');
	}
	return arena_adopt(page->pool, g_string_free(out, FALSE));
}

const char *help_indent(help_page *page, const char *words)
{
	return wrap(page, "", words, TERM_COLUMN);
}

void help_add(help_page *page, part_kind kind, const char *text)
{
	help_part *last = page->parts->len ? help_end(page) - 1 : NULL;
	if (kind == PART_VERBATIM && last && last->kind == kind)
		last->text = help_printf(page, "%s\n%s", last->text, text);
	else
		g_array_append_val(page->parts, ((help_part){ kind, text }));
}

void help_add_entry(help_page *page, const char *term, const char *text)
{
	g_array_append_val(page->parts, ((help_part){ PART_ENTRY, text, term, page->column }));
}

void help_add_option(help_page *page, char letter, const char *name, const char *argument,
		     const char *text, const char *variable)
{
	help_part part = { PART_OPTION,
			   variable ? help_printf(page, "%s %s", text, variable) : text,
			   help_printf(page, "--%s%s", name, argument),
			   page->column,
			   letter,
			   name };
	if (letter)
		part.term = help_printf(page, "-%c, %s", letter, part.term);
	part.value_is_optional = *argument == '[';
	if (part.value_is_optional)
		part.value = help_printf(page, "%.*s", (int)strlen(argument) - 3, argument + 2);
	else if (*argument)
		part.value = argument + 1;
	g_array_append_val(page->parts, part);
}

static void add_verbs(help_page *page, const char *before, const char *choices, const char *text)
{
	g_auto(GStrv) words = g_strsplit(choices, "|", -1);
	for (char **word = words; *word; word++) {
		bool known = false;
		FOR_ELEMENTS (const help_verb *, other, page->verbs)
			known |= !strcmp(other->before, before) && !strcmp(other->word, *word);
		help_verb verb = { arena_strdup(page->pool, before),
				   arena_strdup(page->pool, *word), text ? text : "" };
		if (!known)
			g_array_append_val(page->verbs, verb);
	}
}

void help_add_command(help_page *page, const char *verbs, const char *nouns, const char *usage,
		      const char *text)
{
	const char *term = help_printf(page, "%s%s%s%s%s", verbs, nouns ? " " : "",
				       nouns ? nouns : "", *usage ? " " : "", usage);
	if (text)
		help_add_entry(page, term, text);
	else
		help_add(page, PART_VERBATIM, help_printf(page, "%*s%s", TERM_COLUMN, "", term));
	add_verbs(page, "", verbs, nouns ? NULL : text);
	g_auto(GStrv) firsts = g_strsplit(verbs, "|", -1);
	for (char **first = firsts; nouns && *first; first++)
		add_verbs(page, *first, nouns, text);
}

void help_redirect(void (*take)(help_page *page, void *context), void *context)
{
	redirection.take = take;
	redirection.context = context;
}

void help_show(help_page *page)
{
	if (redirection.take) {
		redirection.take(page, redirection.context);
		return;
	}
	if (*page->synopsis)
		printf("Usage: %s %s\n", g_get_prgname(), page->synopsis);
	part_kind last = PART_TITLE;
	for (const help_part *part = help_begin(page); part < help_end(page); last = part++->kind) {
		if (last == PART_PROSE || (last != PART_TITLE && part->kind <= PART_PROSE))
			putchar('\n');
		/* Long names line up, with a letter or without. */
		int indent = TERM_COLUMN + (part->name && !part->letter ? (int)strlen("-x, ") : 0);
		if (part->term)
			puts(wrap(page, help_printf(page, "%*s%s", indent, "", part->term),
				  part->text, part->column));
		else
			printf("%s%s\n", part->text, part->kind == PART_TITLE ? ":" : "");
	}
	help_free(page);
}
