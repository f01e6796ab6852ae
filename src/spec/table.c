#include "spec/table.h"

const option_section *const option_sections[] = {
	&shape_options, &gpu_options,     &job_options,     &batch_options,   &priority_options,
	&task_options,  &command_options, &ignored_options, &refused_options, NULL,
};

GPtrArray *table_rows(request_command command)
{
	GPtrArray *rows = g_ptr_array_new();
	for (const option_section *const *section = option_sections; *section; section++) {
		for (size_t i = 0; i < (*section)->count; i++) {
			if ((*section)->rows[i].commands & command)
				g_ptr_array_add(rows, (void *)&(*section)->rows[i]);
		}
	}
	return rows;
}

static bool is_name(const char *known, const char *name, size_t length)
{
	return known && strlen(known) == length && !memcmp(known, name, length);
}

const option_row *table_find(request_command command, const char *name, size_t length)
{
	g_autoptr(GPtrArray) rows = table_rows(command);
	FOR_POINTERS (const option_row *, row, rows) {
		if (is_name(row->name, name, length) || is_name(row->alias, name, length))
			return row;
	}
	return NULL;
}

const char *request_command_name(request_command command)
{
	return command == SBATCH ? "sbatch" : command == SALLOC ? "salloc" : "srun";
}

const setting *setting_find(const GPtrArray *settings, const char *name)
{
	for (guint i = settings->len; i > 0; i--) {
		const setting *each = settings->pdata[i - 1];
		if (!strcmp(each->option->name, name))
			return each;
	}
	return NULL;
}

bool setting_asks_for_help(const setting *given)
{
	return given->option->flags & EXPLAINS && !g_strcmp0(given->value, "help");
}
