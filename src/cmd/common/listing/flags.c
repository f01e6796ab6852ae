#include "cmd/common/listing/flags.h"

#include <stdio.h>

#include "base/hostlist.h"
#include "base/number.h"

static const flag help_flag = { "help|usage", .help = "print this" };
static const flag version_flag = { "version", 'V', .help = "print the version" };

bool refuse(const char *hint, const char *format, ...)
{
	g_autofree char *message = FORMATTED(format);
	report_error("%s", message);
	report_hint("%s", hint);
	return false;
}

static int first_name_length(const flag *option)
{
	return (int)strcspn(option->names, "|");
}

static void describe(help_page *page, const flag *option)
{
	const char *name = help_printf(page, "%.*s", first_name_length(option), option->names);
	const char *argument = option->argument ? option->argument : "";
	if (*argument)
		argument = *argument == '[' ? help_printf(page, "[=%s", argument + 1)
					    : help_printf(page, "=%s", argument);
	help_add_option(page, option->letter, name, argument, option->help,
			option->variable ? help_printf(page, "($%s)", option->variable) : NULL);
}

void flags_print_help(const flag_table *table)
{
	const char *operands = table->operands + strspn(table->operands, " ");
	help_page *page = help_new("[OPTIONS]%s%s", *operands ? " " : "", operands);
	help_add(page, PART_PROSE, table->summary);
	for (const flag *option = table->flags; option->names; option++) {
		if (option->help)
			describe(page, option);
	}
	describe(page, &version_flag);
	describe(page, &help_flag);
	if (table->add_help)
		table->add_help(page);
	help_show(page);
}

static bool apply(const flag *option, void *settings, const char *value)
{
	if (option->set)
		return option->set((char *)settings + option->offset, value);
	return refuse("--help lists the options that Slipway has", "--%.*s is not supported",
		      first_name_length(option), option->names);
}

static bool apply_variable(const flag *option, void *settings)
{
	const char *value = option->variable ? getenv(option->variable) : NULL;
	if (!value || !*value)
		return true;
	bool off = !option->argument && (!strcmp(value, "0") || g_ascii_toupper(*value) == 'F' ||
					 g_ascii_toupper(*value) == 'N');
	if (off || apply(option, settings, option->argument ? value : NULL))
		return true;
	report_hint("that came from $%s", option->variable);
	return false;
}

char **flags_parse(const flag_table *table, char **argv, void *settings, int *status)
{
	/* As for getopt, that variable makes the first operand end the options. */
	g_auto(scanner) scan = { argv + 1, getenv("POSIXLY_CORRECT") ? NULL : argv + 1 };
	char **operands = scan.operands;
	scanner_add(&scan, (scanner_option){ help_flag.names, 'h', VALUE_NONE, &help_flag });
	scanner_add_flag(&scan, &version_flag);
	for (const flag *option = table->flags; option->names; option++)
		scanner_add_flag(&scan, option);
	g_autofree bool *given = g_new0(bool, scan.options->len);
	*status = 1;
	for (scan_result found; (found = scanner_next(&scan)) != SCAN_END;) {
		if (found != SCAN_OPTION) {
			report_info("%s", scan.problem);
			fprintf(stderr, "Try \"%s --help\" for more information\n",
				g_get_prgname());
			return NULL;
		}
		const flag *option = scan.option->row;
		if (option == &help_flag || option == &version_flag) {
			if (option == &help_flag)
				flags_print_help(table);
			else
				report_version();
			*status = 0;
			return NULL;
		}
		given[option - table->flags] = true;
		if (!apply(option, settings, scan.value))
			return NULL;
	}
	for (size_t i = 0; table->flags[i].names; i++) {
		if (!given[i] && !apply_variable(&table->flags[i], settings))
			return NULL;
	}
	return operands ? operands : (char **)scan.words;
}

bool flag_set_count(void *member, const char *value)
{
	return number_parse_u32(value, 1, INT32_MAX, member) ||
	       refuse("give a whole number, from 1 up", "Invalid number: %s", value);
}

bool flag_accept(void *member, const char *value)
{
	return true;
}

static GHashTable *word_set(void *member)
{
	GHashTable **set = member;
	if (!*set)
		*set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return *set;
}

bool flag_add_word(void *member, const char *value)
{
	g_hash_table_add(word_set(member), g_strdup(value));
	return true;
}

bool flag_add_words(void *member, const char *value)
{
	word_set(member);
	return flag_each_word(member, value, flag_add_word);
}

bool flag_add_hosts(void *member, const char *value)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(value, &error);
	if (!names)
		return report_failure(NULL, error);
	word_set(member);
	for (size_t i = 0; i < names->len; i++)
		flag_add_word(member, names->pdata[i]);
	return true;
}

bool flag_each_word(void *member, const char *list, flag_setter *set)
{
	g_auto(GStrv) words = g_strsplit(list, ",", -1);
	for (char **word = words; *word; word++) {
		if (*g_strstrip(*word) && !set(member, *word))
			return false;
	}
	return true;
}
