#include "spec/command_line.h"

#include <string.h>

#include "spec/scan.h"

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
