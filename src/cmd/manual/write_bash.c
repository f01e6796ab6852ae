#include "cmd/manual/offer.h"
#include "cmd/manual/write.h"

static void put_element(GString *out, const char *key, const char *mark, const char *value)
{
	g_autofree char *joined = g_strconcat(mark, value, NULL);
	g_autofree char *quoted = g_shell_quote(joined);
	g_string_append_printf(out, "\t\t['%s']=%s\n", key, quoted);
}

static void put_option(GString *out, const help_page *page, const help_part *option)
{
	g_autofree char *offer = option->value ? offer_for_option(page, option) : NULL;
	g_autofree char *name = g_strconcat("--", option->name, NULL);
	put_element(out, name, !offer ? "" : option->value_is_optional ? "?" : "=", offer);
	if (option->letter)
		put_element(out, (char[]){ '-', option->letter, '\0' },
			    !offer                               ? ""
			    : offer_follows_letter(page, option) ? "="
								 : "?",
			    offer);
}

void write_bash(GString *out, const help_page *page)
{
	g_string_append(out, "\toptions=(\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (part->kind == PART_OPTION)
			put_option(out, page, part);
	}
	g_string_append(out, "\t)\n\tverbs=(");
	for (guint i = 0; i < page->verbs->len; i++) {
		const help_verb *verb = &g_array_index(page->verbs, help_verb, i);
		g_string_append_printf(out, " %s/%s", verb->before, verb->word);
	}
	g_string_append(out, " )\n");
}
