/* Words into settings, with a hint for each of the usual mistakes. */
#include <unistd.h>

#include "base/scanner.h"
#include "spec/internal.h"

static bool explain_unknown(const setting_reader *reader, const char *word)
{
	if (typography_hint(reader->why, word))
		return false;
	const char *name = word + 2;
	size_t length = word[1] == '-' ? strcspn(name, "=") : 0;
	g_autofree char *usual = g_strdelimit(g_ascii_strdown(name, (gssize)length), "_", '-');
	if (table_find(reader->command, usual, length))
		return refusal_hint(reader->why, "write --%s%s", usual, name + length);
	for (request_command other = SBATCH; other <= SRUN; other <<= 1) {
		if (table_find(other, name, length))
			return refusal_hint(reader->why, "--%.*s is an option of %s", (int)length,
					    name, request_command_name(other));
	}
	return refusal_hint(reader->why, "'%s --help' lists the options",
			    request_command_name(reader->command));
}

static bool explain(const setting_reader *reader, const scanner *scan, scan_result found)
{
	refusal_set(reader->why, REFUSAL_USAGE, "%s", scan->problem);
	if (found == SCAN_UNKNOWN)
		return explain_unknown(reader, scan->word);
	if (found == SCAN_AMBIGUOUS)
		return refusal_hint(reader->why, "write more of the name");
	const option_row *row = scan->option->row;
	if (found == SCAN_EXTRA_VALUE)
		return refusal_hint(reader->why, "write --%s alone", row->name);
	if (scan->word[1] == '-')
		return refusal_hint(reader->why, "write --%s%s", row->name, row->argument);
	return refusal_hint(reader->why, "write -%c %s", row->letter, row->argument + 1);
}

/* In "--nice 100", the number would be taken for the script or the command. */
static bool check_detached_value(const setting_reader *reader, const option_row *row,
				 const char *next)
{
	if (option_value_rule(row) == VALUE_NONE || !next || !*next)
		return true;
	const char *digits = next + (*next == '-');
	bool is_number = *digits && !digits[strspn(digits, "0123456789")];
	bool is_stray = reader->model.origin == FROM_SCRIPT ? is_number || *next != '-'
							    : is_number && access(next, F_OK) != 0;
	if (!is_stray)
		return true;
	refusal_set(reader->why, REFUSAL_USAGE, "option '--%s' takes its value after '='",
		    row->name);
	return refusal_hint(reader->why, "write --%s=%s", row->name, next);
}

/* Otherwise "-output=a" would quietly write to the file "utput=a". */
static bool check_dashes(const setting_reader *reader, const char *word)
{
	if (!word || *word != '-' || !table_find(reader->command, word + 1, strcspn(word + 1, "=")))
		return true;
	refusal_set(reader->why, REFUSAL_USAGE, "unrecognized option '%s'", word);
	return refusal_hint(reader->why, "a long option has two dashes: write -%s", word);
}

static void add_options(scanner *scan, request_command command)
{
	g_autoptr(GPtrArray) rows = table_rows(command);
	FOR_POINTERS (const option_row *, row, rows) {
		scanner_option option = { row->name, row->letter, option_value_rule(row), row,
					  row->name };
		scanner_add(scan, option);
		option.name = row->alias;
		if (row->alias)
			scanner_add(scan, option);
	}
}

bool scan_options(const setting_reader *reader, char *const **words)
{
	g_auto(scanner) scan = { *words };
	add_options(&scan, reader->command);
	for (;; *words = scan.words) {
		if (!scan.letters && !check_dashes(reader, *scan.words))
			return false;
		scan_result found = scanner_next(&scan);
		if (found == SCAN_END)
			break;
		if (found != SCAN_OPTION)
			return explain(reader, &scan, found);
		if (!scan.value && !check_detached_value(reader, scan.option->row, *scan.words))
			return false;
		setting *added = arena_copy(reader->pool, &reader->model, sizeof(setting));
		added->option = scan.option->row;
		added->value = scan.value;
		g_ptr_array_add(reader->settings, added);
	}
	/* This is "--" if that has ended the options. */
	const char *next = **words;
	*words = scan.words;
	if (!next || !typography_starts_with_dash(next))
		return true;
	refusal_set(reader->why, REFUSAL_USAGE, "unrecognized option '%s'", next);
	typography_hint(reader->why, next);
	return false;
}

void command_line_clear(command_line *line)
{
	g_clear_pointer(&line->settings, g_ptr_array_unref);
	g_clear_pointer(&line->operands, g_array_unref);
}

static bool is_separator(const char *word)
{
	return word && !strcmp(word, ":");
}

static operand_list take_operands(arena *pool, request_command command, char *const **words)
{
	char *const *first = *words;
	bool runs_to_end = command != SRUN && !is_separator(*first);
	while (**words && (runs_to_end || !is_separator(**words)))
		++*words;
	operand_list operands = { .count = (size_t)(*words - first) };
	operands.words = arena_array(pool, char *, operands.count + 1);
	for (size_t i = 0; i < operands.count; i++)
		operands.words[i] = first[i];
	return operands;
}

bool command_line_read(arena *pool, request_command command, int argc, char **argv,
		       command_line *line, refusal *why)
{
	char **copies = arena_array(pool, char *, (size_t)argc + 1);
	for (int i = 1; i < argc; i++)
		copies[i - 1] = arena_strdup(pool, argv[i]);
	line->settings = g_ptr_array_new();
	line->operands = g_array_new(FALSE, FALSE, sizeof(operand_list));
	setting_reader reader = { .pool = pool,
				  .command = command,
				  .model = { .origin = FROM_COMMAND_LINE },
				  .settings = line->settings,
				  .why = why };
	char *const *words = copies;
	do {
		reader.model.part = line->operands->len;
		if (!scan_options(&reader, &words))
			return false;
		operand_list operands = take_operands(pool, command, &words);
		g_array_append_val(line->operands, operands);
	} while (*words++);

	operand_list *parts = (operand_list *)(void *)line->operands->data;
	for (guint i = line->operands->len - 1; i > 0; i--) {
		if (!parts[i - 1].count)
			parts[i - 1] = parts[i];
	}
	return true;
}
