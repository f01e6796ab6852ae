#include "cmd/common/listing/flags.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/hostlist.h"
#include "base/number.h"
#include "cmd/manual/helptext.h"

/* What getopt returns for long names. */
enum {
	CODE_HELP = 256,
	CODE_VERSION,
	CODE_FIRST_FLAG,
};

bool refuse(const char *hint, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	report_error("%s", message);
	report_hint("%s", hint);
	return false;
}

static int first_name_length(const flag *option)
{
	return (int)strcspn(option->names, "|");
}

static int argument_kind(const flag *option)
{
	if (!option->argument)
		return no_argument;
	return *option->argument == '[' ? optional_argument : required_argument;
}

static void print_flag(const flag *option)
{
	g_autoptr(GString) form = g_string_new_len(option->names, first_name_length(option));
	if (argument_kind(option) == optional_argument)
		g_string_append_printf(form, "[=%s", option->argument + 1);
	else if (option->argument)
		g_string_append_printf(form, "=%s", option->argument);
	g_autofree char *text =
		option->variable ? g_strdup_printf("%s ($%s)", option->help, option->variable)
				 : g_strdup(option->help);
	helptext_print_option(option->letter, form->str, text);
}

void flags_print_help(const flag_table *table)
{
	const char *operands = table->operands + strspn(table->operands, " ");
	printf("Usage: %s [OPTIONS]%s%s\n%s\n\n", g_get_prgname(), *operands ? " " : "", operands,
	       table->summary);
	for (const flag *option = table->flags; option->names; option++) {
		if (option->help)
			print_flag(option);
	}
	print_flag(&(flag){ "version", 'V', .help = "print the version" });
	print_flag(&(flag){ "help", .help = "print this" });
	if (table->print_more_help)
		table->print_more_help();
}

/* The table, as getopt_long takes it. */
typedef struct {
	GArray *names;
	GString *letters;
	size_t flag_count;
} getopt_form;

static void getopt_form_clear(getopt_form *form)
{
	g_array_unref(form->names);
	g_string_free(form->letters, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(getopt_form, getopt_form_clear)

static getopt_form translate(const flag *flags, arena *pool)
{
	static const struct option everywhere[] = {
		{ "help", no_argument, NULL, CODE_HELP },
		{ "usage", no_argument, NULL, CODE_HELP },
		{ "version", no_argument, NULL, CODE_VERSION },
	};
	getopt_form form = { g_array_new(TRUE, TRUE, sizeof(struct option)), g_string_new("Vh") };
	g_array_append_vals(form.names, everywhere, G_N_ELEMENTS(everywhere));
	for (const flag *option = flags; option->names; option++, form.flag_count++) {
		int kind = argument_kind(option);
		if (option->letter)
			g_string_append_printf(form.letters, "%c%.*s", option->letter, kind, "::");
		g_auto(GStrv) names = g_strsplit(option->names, "|", -1);
		for (char **name = names; *name; name++) {
			struct option named = { arena_strdup(pool, *name), kind, NULL,
						CODE_FIRST_FLAG + (int)form.flag_count };
			g_array_append_val(form.names, named);
		}
	}
	return form;
}

static const flag *flag_for_code(const flag *flags, int code)
{
	for (int i = 0; flags[i].names; i++) {
		if (code == flags[i].letter || code == CODE_FIRST_FLAG + i)
			return &flags[i];
	}
	return NULL;
}

/* For a code that is none of the table's. Returns the exit status. */
static int answer(const flag_table *table, int code)
{
	if (code == '?') {
		fprintf(stderr, "Try \"%s --help\" for more information\n", g_get_prgname());
		return 1;
	}
	if (code == 'V' || code == CODE_VERSION)
		report_version();
	else
		flags_print_help(table);
	return 0;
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

bool flags_parse(const flag_table *table, int argc, char **argv, void *settings, char ***operands,
		 int *status)
{
	g_autoptr(arena) pool = arena_new();
	g_auto(getopt_form) form = translate(table->flags, pool);
	bool *given = arena_array(pool, bool, form.flag_count);
	const struct option *names = &g_array_index(form.names, struct option, 0);
	*status = 1;
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, form.letters->str, names, NULL)) != -1;) {
		const flag *option = flag_for_code(table->flags, code);
		if (!option) {
			*status = answer(table, code);
			return false;
		}
		given[option - table->flags] = true;
		if (!apply(option, settings, option->argument ? optarg : NULL))
			return false;
	}
	for (size_t i = 0; i < form.flag_count; i++) {
		if (!given[i] && !apply_variable(&table->flags[i], settings))
			return false;
	}
	*operands = argv + optind;
	return true;
}

bool flag_set_true(void *member, const char *value)
{
	*(bool *)member = true;
	return true;
}

bool flag_set_text(void *member, const char *value)
{
	*(const char **)member = value;
	return true;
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
	if (!names) {
		report_failure(NULL, error);
		return false;
	}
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
