/* The option table as a whole, and the page that describes it. */
#include "cmd_request.h"
#include "spec/table.h"

#define PAGE PROJECT_DIR "/docs/compatibility.md"

static const request_command commands[] = { SBATCH, SALLOC, SRUN };

static const char *heading_of(const option_section *section, const option_row *row)
{
	if (section == &refused_options)
		return "Refused";
	return row->set ? "Working" : row->flags & IGNORED ? "Ignored" : "Refused";
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_claim(GPtrArray *claims, request_command command, const char *name,
		      const char *heading)
{
	g_ptr_array_add(claims, g_strdup_printf("%s --%s: %s", request_command_name(command), name,
						heading));
}

static GPtrArray *claims_of_table(void)
{
	GPtrArray *claims = g_ptr_array_new_with_free_func(g_free);
	for (const option_section *const *section = option_sections; *section; section++) {
		for (size_t i = 0; i < (*section)->count; i++) {
			const option_row *row = &(*section)->rows[i];
			for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
				if (row->commands & commands[c])
					add_claim(claims, commands[c], row->name,
						  heading_of(*section, row));
			}
		}
	}
	g_ptr_array_sort(claims, compare_strings);
	return claims;
}

/* "| sbatch, srun | `--export`, `--open-mode` | ..." */
static void add_claims_of_line(GPtrArray *claims, const char *line, const char *heading)
{
	g_auto(GStrv) cells = g_strsplit(line, "|", -1);
	if (g_strv_length(cells) < 4)
		return;
	g_auto(GStrv) words = g_strsplit(cells[2], "`", -1);
	for (char **word = words; *word; word++) {
		for (size_t c = 0; g_str_has_prefix(*word, "--") && c < G_N_ELEMENTS(commands);
		     c++) {
			if (!strcmp(cells[1], " all ") ||
			    strstr(cells[1], request_command_name(commands[c])))
				add_claim(claims, commands[c], *word + 2, heading);
		}
	}
}

static GPtrArray *claims_of_page(void)
{
	static const char *const headings[] = { "Working", "Ignored", "Refused", NULL };
	g_autofree char *page = NULL;
	assert_true(g_file_get_contents(PAGE, &page, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
	GPtrArray *claims = g_ptr_array_new_with_free_func(g_free);
	const char *heading = "";
	for (char **line = lines; *line; line++) {
		if (**line == '#')
			heading = *line + strspn(*line, "# ");
		else if (g_strv_contains(headings, heading))
			add_claims_of_line(claims, *line, heading);
	}
	g_ptr_array_sort(claims, compare_strings);
	return claims;
}

REQUEST_TEST(the_compatibility_page_is_true_to_the_table)
{
	g_autoptr(GPtrArray) table = claims_of_table();
	g_autoptr(GPtrArray) page = claims_of_page();
	for (guint i = 0; i < MIN(table->len, page->len); i++)
		assert_string_equal(page->pdata[i], table->pdata[i]);
	assert_int_equal(page->len, table->len);
}

/* The file has a line for each command: its name, and the options in its man page in 22.05. */
REQUEST_TEST(every_option_of_slurms_has_a_row)
{
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents(PROJECT_DIR "/tests/unit/slurm_options.txt", &text, NULL,
					NULL));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
		g_auto(GStrv) names = g_strsplit(lines[c], " ", -1);
		assert_string_equal(*names, request_command_name(commands[c]));
		for (char **name = names + 1; *name; name++) {
			const option_row *row = table_find(commands[c], *name, strlen(*name));
			assert_string_equal(row ? *name : "no row", *name);
		}
	}
}

REQUEST_TEST(no_row_hides_another)
{
	for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
		g_autoptr(GPtrArray) rows = table_rows(commands[c]);
		for (guint i = 0; i < rows->len; i++) {
			const option_row *row = rows->pdata[i];
			assert_ptr_equal(table_find(commands[c], row->name, strlen(row->name)),
					 row);
			for (guint k = 0; row->letter && k < i; k++)
				assert_int_not_equal(((option_row *)rows->pdata[k])->letter,
						     row->letter);
		}
	}
}

static char *line_with(request_command command, const option_row *row)
{
	return g_strdup_printf("%s --%s%s %s", request_command_name(command), row->name,
			       option_value_rule(row) == VALUE_REQUIRED ? "=1" : "",
			       command == SBATCH ? "--wrap x" : "x");
}

REQUEST_TEST(refused_options_are_named_and_ignored_ones_pass)
{
	for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
		for (size_t i = 0; i < refused_options.count; i++) {
			const option_row *row = &refused_options.rows[i];
			g_autofree char *line = line_with(commands[c], row);
			g_autofree char *said = g_strdup_printf("--%s is not supported", row->name);
			if (row->commands & commands[c])
				assert_refused(line, row->set ? 1 : 255, said);
		}
		for (size_t i = 0; i < ignored_options.count; i++) {
			g_autofree char *line = line_with(commands[c], &ignored_options.rows[i]);
			if (ignored_options.rows[i].commands & commands[c])
				assert_non_null(try_parse(line));
		}
	}
}
