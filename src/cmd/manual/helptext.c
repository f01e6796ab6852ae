#include "cmd/manual/helptext.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

#define WIDTH 80
#define TERM_COLUMN 2
#define TEXT_COLUMN 30

/* Ends the line, of which `column` characters are written. */
static void print_wrapped(const char *text, int column, int indent)
{
	while (*text) {
		int length = (int)strcspn(text, " ");
		if (column > indent && column + 1 + length > WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", MAX(indent - column, 1), "", length, text);
		text += length + (text[length] == ' ');
	}
	putchar('\n');
}

void helptext_print_entry(const char *term, const char *text)
{
	int column = printf("%*s%s", TERM_COLUMN, "", term);
	if (column + 2 > TEXT_COLUMN) {
		putchar('\n');
		column = 0;
	}
	print_wrapped(text, column, TEXT_COLUMN);
}

void helptext_print_option(char letter, const char *form, const char *text)
{
	g_autofree char *term = letter ? g_strdup_printf("-%c, --%s", letter, form)
				       : g_strdup_printf("    --%s", form);
	helptext_print_entry(term, text);
}

void helptext_print_words(const char *words)
{
	print_wrapped(words, 0, TERM_COLUMN);
}
