#include "cmd/common/options/help.h"

#include "cmd/common/help.h"
#include "cmd/common/options/inputs.h"

static void describe(help_page *page, const option_row *row, request_command command)
{
	g_auto(GStrv) variables = inputs_of(row, command);
	help_add_option(page, row->letter, row->name, row->argument, row->help,
			*variables ? help_printf(page, "[%s]", *variables) : NULL);
}

void help_print_option(const option_row *row, request_command command)
{
	help_page *page = help_new("%s", "");
	describe(page, row, command);
	help_show(page);
}

/* NULL if the command has no option in that section. */
static const char *names_of(help_page *page, const option_section *section, request_command command)
{
	g_autoptr(GString) names = g_string_new(NULL);
	for (size_t i = 0; i < section->count; i++) {
		if (section->rows[i].commands & command)
			g_string_append_printf(names, "--%s ", section->rows[i].name);
	}
	return names->len ? help_indent(page, names->str) : NULL;
}

static help_page *new_page(request_command command, const char **summary)
{
	if (command == SBATCH) {
		*summary =
			"Submit a batch script. With no SCRIPT, it is read from standard input.\n"
			"Options also come from the #SBATCH lines before its first command.";
		return help_new("[OPTIONS [: OPTIONS]...] [SCRIPT [ARGUMENTS]]");
	}
	if (command == SALLOC) {
		*summary = "Hold an allocation while COMMAND, or a shell, runs on this host.";
		return help_new("[OPTIONS [: OPTIONS]...] [COMMAND [ARGUMENTS]]");
	}
	*summary = "Run parallel tasks: as a step of the current job, or as a job of their own.";
	return help_new("[OPTIONS] COMMAND [ARGUMENTS] [: [OPTIONS] COMMAND ...]...");
}

static bool has_effect(const option_section *section)
{
	return section != &ignored_options && section != &refused_options;
}

void help_print(request_command command)
{
	const char *summary = NULL;
	help_page *page = new_page(command, &summary);
	help_add(page, PART_PROSE,
		 help_printf(page,
			     "%s\nA ':' starts the next component of a heterogeneous job. "
			     "The command line wins\nover the [VARIABLES]%s.",
			     summary, command == SBATCH ? ", and they win over the script" : ""));
	for (const option_section *const *each = option_sections; *each; each++) {
		const option_section *section = *each;
		const char *names = names_of(page, section, command);
		if (!names)
			continue;
		help_add(page, PART_TITLE, section->title);
		if (!has_effect(section))
			help_add(page, PART_VERBATIM, names);
		for (size_t i = 0; has_effect(section) && i < section->count; i++) {
			if (section->rows[i].commands & command)
				describe(page, &section->rows[i], command);
		}
	}
	help_show(page);
}

void help_print_usage(request_command command)
{
	const char *text = NULL;
	help_page *page = new_page(command, &text);
	for (const option_section *const *section = option_sections; *section; section++) {
		const char *names = names_of(page, *section, command);
		if (names && has_effect(*section))
			text = help_printf(page, "%s\n%s", text, names);
	}
	help_add(page, PART_PROSE, text);
	help_show(page);
}
