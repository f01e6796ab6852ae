#include <string.h>

#include "cmd/manual/offer.h"
#include "cmd/manual/write.h"

/* Takes over `word`. */
static void put_word(GString *out, char *word)
{
	g_autofree char *quoted = g_shell_quote(word);
	g_string_append_printf(out, "\t\t%s\n", quoted);
	g_free(word);
}

/* For a field of a specification of _arguments, without the variable that an option's text ends in.
 */
static const char *escape(const char *text, arena *pool)
{
	g_autoptr(GRegex) variable = g_regex_new(" (\\(\\$\\w+\\)|\\[[A-Z_]+\\])$", 0, 0, NULL);
	g_autoptr(GRegex) special = g_regex_new("[][:\\\\]", 0, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(variable, text, -1, 0, "", 0, NULL);
	return arena_adopt(pool, g_regex_replace(special, plain, -1, 0, "\\\\\\0", 0, NULL));
}

/* Any option may be given again: the last one counts, or they add up. */
static void put_option(GString *out, const help_page *page, const help_part *option, arena *pool)
{
	const char *text = escape(option->text, pool);
	const char *value = "";
	const char *after_name = "";
	const char *after_letter = "";
	if (option->value) {
		g_autofree char *offer = offer_for_option(page, option);
		/* With a blank for its action, zsh shows what the value stands for. */
		const char *action = strcmp(offer, "none") ? "_slipway_offer " : NULL;
		value = arena_adopt(pool, g_strconcat(option->value_is_optional ? "::" : ":",
						      escape(option->value, pool), ": ", action,
						      offer, NULL));
		after_name = option->value_is_optional ? "=-" : "=";
		after_letter = offer_follows_letter(page, option) ? "+" : "-";
	}
	put_word(out, g_strdup_printf("*--%s%s[%s]%s", option->name, after_name, text, value));
	if (option->letter)
		put_word(out, g_strdup_printf("*-%c%s[%s]%s", option->letter, after_letter, text,
					      value));
}

void write_zsh(GString *out, const help_page *page)
{
	g_autoptr(arena) pool = arena_new();
	g_string_append(out, "\tspecs=(\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (part->kind == PART_OPTION)
			put_option(out, page, part, pool);
	}
	g_string_append(out, "\t)\n\tverbs=(\n");
	for (guint i = 0; i < page->verbs->len; i++) {
		const help_verb *verb = &g_array_index(page->verbs, help_verb, i);
		put_word(out, g_strdup_printf("%s/%s%s%s", verb->before, verb->word,
					      *verb->text ? ":" : "", verb->text));
	}
	g_string_append(out, "\t)\n");
}
