#include "cli/options/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/options/inputs.h"

#define WIDTH 80
#define HELP_COLUMN 30
#define LIST_COLUMN 2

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

void help_print_option(const option_row *row, request_command command)
{
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");
	column += printf("--%s%s", row->name, row->argument);
	if (column + 2 > HELP_COLUMN) {
		putchar('\n');
		column = 0;
	}
	g_auto(GStrv) variables = inputs_of(row, command);
	g_autofree char *text = *variables ? g_strdup_printf("%s [%s]", row->help, *variables)
					   : g_strdup(row->help);
	print_wrapped(text, column, HELP_COLUMN);
}

static void print_names(const option_section *section, request_command command)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < section->count; i++) {
		if (section->rows[i].commands & command)
			g_string_append_printf(names, "--%s ", section->rows[i].name);
	}
	print_wrapped(names->str, 0, LIST_COLUMN);
}

static void print_synopsis(request_command command)
{
	if (command == SBATCH)
		printf("Usage: sbatch [OPTIONS [: OPTIONS]...] [SCRIPT [ARGUMENTS]]\n"
		       "Submit a batch script. With no SCRIPT, it is read from standard input.\n"
		       "Options also come from the #SBATCH lines before its first command.\n");
	else if (command == SALLOC)
		printf("Usage: salloc [OPTIONS [: OPTIONS]...] [COMMAND [ARGUMENTS]]\n"
		       "Hold an allocation while COMMAND, or a shell, runs on this host.\n");
	else
		printf("Usage: srun [OPTIONS] COMMAND [ARGUMENTS] [: [OPTIONS] COMMAND ...]...\n"
		       "Run parallel tasks: as a step of the current job, or as a job of their "
		       "own.\n");
}

void help_print(request_command command)
{
	print_synopsis(command);
	printf("A ':' starts the next component of a heterogeneous job. The command line wins\n"
	       "over the [VARIABLES]%s.\n",
	       command == SBATCH ? ", and they win over the script" : "");
	for (const option_section *const *each = option_sections; *each; each++) {
		const option_section *section = *each;
		printf("\n%s:\n", section->title);
		if (section == &ignored_options || section == &refused_options) {
			print_names(section, command);
			continue;
		}
		for (size_t i = 0; i < section->count; i++) {
			if (section->rows[i].commands & command)
				help_print_option(&section->rows[i], command);
		}
	}
}

void help_print_usage(request_command command)
{
	print_synopsis(command);
	for (const option_section *const *section = option_sections; *section; section++) {
		if (*section != &ignored_options && *section != &refused_options)
			print_names(*section, command);
	}
}
