#include <string.h>

#include "cmd/manual/write.h"
#include "version.h"

#define LONGEST_LINE 78

/* Outside prose, every hyphen is one that is typed. */
static void put(GString *out, const char *text, bool is_prose)
{
	for (const char *at = text; *at; at++) {
		bool starts_word = at == text || !g_ascii_isalnum(at[-1]);
		if (*at == '.' && (!out->len || out->str[out->len - 1] == '\n'))
			g_string_append(out, "\\&.");
		else if (*at == '-' && (!is_prose || starts_word))
			g_string_append(out, "\\-");
		else if (*at == '\\')
			g_string_append(out, "\\e");
		else if (*at == '\'')
			g_string_append(out, "\\(aq");
		else if (*at == '"')
			g_string_append(out, "\\(dq");
		else if (*at == '~')
			g_string_append(out, "\\(ti");
		else
			g_string_append_c(out, *at);
		/* The rest of an option's name. */
		is_prose = is_prose && (*at != '-' || !starts_word);
	}
}

/* Word by word, on lines that formatters do not find too long. */
static void put_prose(GString *out, const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	size_t line_start = out->len;
	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		g_autoptr(GString) escaped = g_string_new(NULL);
		put(escaped, *word, true);
		if (out->len - line_start + escaped->len >= LONGEST_LINE && out->len > line_start) {
			g_string_append_c(out, '\n');
			line_start = out->len;
		} else if (out->len > line_start) {
			g_string_append_c(out, ' ');
		}
		g_string_append(out, escaped->str);
	}
	g_string_append_c(out, '\n');
}

/* What is typed as it stands is bold, and what stands for a value is in italics. */
static void put_form(GString *out, const char *form)
{
	g_auto(GStrv) pieces = g_regex_split_simple("(-{0,2}[A-Za-z0-9][\\w-]*)", form, 0, 0);
	for (size_t i = 0; pieces[i]; i++) {
		const char *piece = pieces[i];
		if (i % 2 == 0) {
			put(out, piece, false);
			continue;
		}
		bool is_value = g_regex_match_simple("^[A-Z][A-Z_-]*$", piece, 0, 0);
		g_string_append(out, is_value ? "\\fI" : "\\fB");
		put(out, piece, false);
		g_string_append(out, "\\fR");
	}
	g_string_append_c(out, '\n');
}

static void put_title(GString *out, const char *macro, const char *title)
{
	g_string_append_printf(out, "%s \"", macro);
	put(out, title, true);
	g_string_append(out, "\"\n");
}

static bool lists_options(const help_page *page, const help_part *title)
{
	const help_part *first = title + 1;
	return first < help_end(page) &&
	       (first->kind == PART_OPTION || g_str_has_prefix(first->text, "  --"));
}

/* Lists of options are parts of one section, and any other list is a section. */
static void put_parts(GString *out, const help_page *page)
{
	bool in_options = false;
	bool at_top = true;
	g_string_append(out, ".SH DESCRIPTION\n");
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		bool is_title = part->kind == PART_TITLE;
		bool is_option = is_title ? lists_options(page, part) : part->kind == PART_OPTION;
		if (is_option && !in_options)
			g_string_append(out, ".SH OPTIONS\n");
		in_options = is_option || (in_options && !is_title);
		if (is_title && !is_option) {
			g_autofree char *title = g_ascii_strup(part->text, -1);
			put_title(out, ".SH", title);
		} else if (is_title) {
			put_title(out, ".SS", part->text);
		} else if (part->term) {
			g_string_append(out, ".TP\n");
			put_form(out, part->term);
			put_prose(out, part->text);
		} else if (part->kind == PART_PROSE) {
			g_string_append(out, at_top ? "" : ".PP\n");
			put_prose(out, part->text);
		} else {
			g_string_append(out, at_top ? ".nf\n" : ".PP\n.nf\n");
			put(out, part->text, false);
			g_string_append(out, "\n.fi\n");
		}
		at_top = is_title;
	}
}

void write_man(GString *out, const help_page *page, bool bare, const char *date)
{
	bool is_program = !strcmp(page->name, "slipway");
	g_autofree char *name = g_strconcat(bare || is_program ? "" : "slipway-", page->name, NULL);
	g_autofree char *title = g_ascii_strup(name, -1);
	g_autofree char *synopsis = g_strconcat(bare || is_program ? "" : "slipway ", page->name,
						" ", page->synopsis, NULL);
	g_string_append_printf(out,
			       ".TH %s 1 %s \"Slipway " SLIPWAY_VERSION "\" \"Slipway Manual\"\n"
			       ".nh\n.ad l\n.SH NAME\n",
			       title, date);
	put(out, name, false);
	g_string_append(out, " \\-\n");
	put_prose(out, page->summary);
	g_string_append(out, ".SH SYNOPSIS\n");
	put_form(out, synopsis);
	put_parts(out, page);
	if (!is_program)
		g_string_append(out, ".SH \"SEE ALSO\"\n.BR slipway (1)\n");
}
