#include "cmd/common/options/help.h"

#include <stdio.h>

#include "cmd/common/options/inputs.h"
#include "cmd/manual/helptext.h"

void help_print_option(const option_row *row, request_command command)
{
	g_autofree char *form = g_strconcat(row->name, row->argument, NULL);
	g_auto(GStrv) variables = inputs_of(row, command);
	g_autofree char *text = *variables ? g_strdup_printf("%s [%s]", row->help, *variables)
					   : g_strdup(row->help);
	helptext_print_option(row->letter, form, text);
}

static bool has_options(const option_section *section, request_command command)
{
	for (size_t i = 0; i < section->count; i++) {
		if (section->rows[i].commands & command)
			return true;
	}
	return false;
}

static void print_names(const option_section *section, request_command command)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < section->count; i++) {
		if (section->rows[i].commands & command)
			g_string_append_printf(names, "--%s ", section->rows[i].name);
	}
	helptext_print_words(names->str);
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
		if (!has_options(section, command))
			continue;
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
