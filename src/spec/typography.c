/* Characters that word processors and web pages put in place of dashes, quotes and spaces. They
 * look right, so an error that only echoes them tells the user nothing. */
#include <string.h>

#include "spec/internal.h"

typedef struct {
	const char *character;
	const char *meant;
	const char *name;
} lookalike;

static const lookalike lookalikes[] = {
	{ "\u2010", "-", "a typographic hyphen" }, { "\u2011", "-", "a non-breaking hyphen" },
	{ "\u2012", "-", "a figure dash" },        { "\u2013", "-", "an en dash" },
	{ "\u2014", "-", "an em dash" },           { "\u2015", "-", "a horizontal bar" },
	{ "\u2212", "-", "a minus sign" },         { "\uff0d", "-", "a full-width hyphen" },
	{ "\u2018", "'", "a curly quote" },        { "\u2019", "'", "a curly quote" },
	{ "\u201c", "\"", "a curly quote" },       { "\u201d", "\"", "a curly quote" },
	{ "\u201e", "\"", "a low quote" },         { "\u00a0", " ", "a no-break space" },
	{ "\u2002", " ", "an en space" },          { "\u2003", " ", "an em space" },
	{ "\u2009", " ", "a thin space" },         { "\u202f", " ", "a narrow no-break space" },
	{ "\u3000", " ", "an ideographic space" }, { "\u200b", "", "a zero-width space" },
	{ "\ufeff", "", "a byte-order mark" },     { "\u00ad", "", "a soft hyphen" },
};

static const lookalike *lookalike_at(const char *text)
{
	for (size_t i = 0; (guchar)*text >= 0x80 && i < G_N_ELEMENTS(lookalikes); i++) {
		if (!strncmp(text, lookalikes[i].character, strlen(lookalikes[i].character)))
			return &lookalikes[i];
	}
	return NULL;
}

bool typography_starts_with_dash(const char *text)
{
	const lookalike *found = lookalike_at(text);
	return found && *found->meant == '-';
}

bool typography_starts_with_separator(const char *text)
{
	const lookalike *found = lookalike_at(text);
	/* U+2019 is also the apostrophe, and opens no quotation. */
	return found && *found->meant != '-' && strcmp(found->character, "\u2019");
}

/* Editors also turn "--" into one dash. `rest` follows a dash that begins a word. */
static bool stands_for_two_dashes(const char *rest)
{
	return g_ascii_islower(rest[0]) && (g_ascii_islower(rest[1]) || !strncmp(rest, "x11", 3));
}

bool typography_hint(refusal *why, const char *text)
{
	const lookalike *first = NULL;
	g_autoptr(GString) meant = g_string_new(NULL);
	while (*text) {
		const lookalike *found = lookalike_at(text);
		if (!found) {
			g_string_append_c(meant, *text++);
			continue;
		}
		first = first ? first : found;
		text += strlen(found->character);
		bool begins_word = !meant->len || g_ascii_isspace(meant->str[meant->len - 1]);
		if (*found->meant == '-' && begins_word && stands_for_two_dashes(text))
			g_string_append_c(meant, '-');
		g_string_append(meant, found->meant);
	}
	if (first)
		refusal_hint(why, "'%s' is %s (U+%04X); write: %s", first->character, first->name,
			     g_utf8_get_char(first->character), meant->str);
	return first;
}
