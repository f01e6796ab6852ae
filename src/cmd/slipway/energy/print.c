/* Printing an energy report: as text, as JSON and as CSV. */
#include "cmd/slipway/energy/print.h"

#include <stdio.h>

#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/output.h"

/* A report for people. */

/* Rows of cells, which line up when they are printed. A zeroed grid is empty. */

#define GRID_MAX_COLUMNS 12

typedef struct {
	GPtrArray *cells; /* row by row */
	size_t columns;   /* 0 during the first row */
	bool flush_left[GRID_MAX_COLUMNS];
} grid;

/* Takes over `text`. The first row says which way a column is flush. */
static void grid_add_cell(grid *self, char *text, bool flush_left)
{
	if (!self->cells)
		self->cells = g_ptr_array_new_with_free_func(g_free);
	if (!self->columns)
		self->flush_left[self->cells->len] = flush_left;
	g_ptr_array_add(self->cells, text);
}

/* These make a printable copy: flush left, and flush right. */
static void grid_add_words(grid *self, const char *text)
{
	grid_add_cell(self, text_printable(text), true);
}

static void grid_add_heading(grid *self, const char *text)
{
	grid_add_cell(self, text_printable(text), false);
}

static void grid_end_headings(grid *self)
{
	self->columns = self->cells->len;
}

/* Also frees it. */
static void grid_print(grid *self)
{
	glong widths[GRID_MAX_COLUMNS] = { 0 };
	for (guint i = 0; i < self->cells->len; i++)
		widths[i % self->columns] =
			MAX(widths[i % self->columns], g_utf8_strlen(self->cells->pdata[i], -1));
	g_autoptr(GString) line = g_string_new(NULL);
	for (guint i = 0; i < self->cells->len; i++) {
		size_t place = i % self->columns;
		const char *text = self->cells->pdata[i];
		int room = (int)(widths[place] - g_utf8_strlen(text, -1));
		bool left = self->flush_left[place];
		g_string_append_printf(line, "%*s%s%*s  ", left ? 0 : room, "", text,
				       left ? room : 0, "");
		if (place + 1 == self->columns) {
			puts(g_strchomp(line->str));
			g_string_truncate(line, 0);
		}
	}
	g_ptr_array_unref(self->cells);
}

#define UNKNOWN "-"

static void add_amount(grid *self, bool known, double amount)
{
	grid_add_cell(self, known ? energy_format_amount(amount) : g_strdup(UNKNOWN), false);
}

static void add_energy_headings(grid *self, const EnergyReport *report)
{
	grid_add_heading(self, "kWh");
	if (report->has_price_per_kwh)
		grid_add_heading(self, report->currency ? report->currency : "COST");
	if (report->has_co2_g_per_kwh)
		grid_add_heading(self, "kg CO2");
}

static void add_energy(grid *self, const EnergyReport *report, bool known, energy_sum energy_uj)
{
	double kwh = (double)energy_uj / KWH_UJ;
	add_amount(self, known, kwh);
	if (report->has_price_per_kwh)
		add_amount(self, known, kwh * report->price_per_kwh);
	if (report->has_co2_g_per_kwh)
		add_amount(self, known, kwh * report->co2_g_per_kwh / 1000);
}

static void print_table(const energy_view *view, const EnergyTable *table)
{
	const group_words *words = &energy_groups[table->group];
	bool with_idle = words->has_idle && !view->of_jobs;
	grid out = { 0 };
	grid_add_words(&out, words->heading);
	add_energy_headings(&out, view->report);
	static const char *const parts[] = { "JOBS", "IDLE", "OTHER" };
	for (size_t i = 0; with_idle && i < G_N_ELEMENTS(parts); i++)
		grid_add_heading(&out, parts[i]);
	grid_add_words(&out, "METHOD");
	grid_add_heading(&out, "COVERS");
	grid_add_words(&out, words->has_detail ? "NAME" : "");
	grid_end_headings(&out);
	FOR_REPEATED (const EnergyLine *, line, table, lines) {
		const energy_sum parts_uj[] = { energy_sum_get(line, jobs),
						energy_sum_get(line, idle),
						energy_sum_get(line, other) };
		grid_add_words(&out, *line->name ? line->name : words->unnamed);
		add_energy(&out, view->report, line->has_method, line_metered_uj(line));
		for (size_t k = 0; with_idle && k < G_N_ELEMENTS(parts_uj); k++)
			add_amount(&out, line->has_method, (double)parts_uj[k] / KWH_UJ);
		grid_add_words(&out, line->has_method ? energy_method_name(line->method) : UNKNOWN);
		grid_add_cell(&out, g_strdup_printf("%u%%", energy_percent(line->coverage)), false);
		grid_add_words(&out, line->detail ? line->detail : "");
	}
	putchar('\n');
	grid_print(&out);
}

static void print_balance(const EnergyReport *report)
{
	const EnergyLine *totals = report->totals;
	const struct {
		const char *name;
		energy_sum energy_uj;
	} rows[] = {
		{ "jobs", energy_sum_get(totals, jobs) },
		{ "idle", energy_sum_get(totals, idle) },
		{ "other", energy_sum_get(totals, other) },
		{ "metered", line_metered_uj(totals) },
	};
	grid out = { 0 };
	grid_add_words(&out, "");
	add_energy_headings(&out, report);
	grid_end_headings(&out);
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		grid_add_words(&out, rows[i].name);
		add_energy(&out, report, true, rows[i].energy_uj);
	}
	putchar('\n');
	grid_print(&out);
}

static void print_power(const EnergyReport *report)
{
	grid out = { 0 };
	grid_add_words(&out, "FROM");
	grid_add_heading(&out, "SECONDS");
	grid_add_heading(&out, "WATTS");
	grid_end_headings(&out);
	FOR_REPEATED (const EnergyPower *, each, report, power) {
		double seconds = (double)(each->end_us - each->start_us) / SECOND_US;
		grid_add_cell(&out, clock_format(each->start_us), true);
		grid_add_cell(&out, g_strdup_printf("%.3f", seconds), false);
		grid_add_cell(&out, g_strdup_printf("%.0f", each->watts), false);
	}
	putchar('\n');
	grid_print(&out);
}

static void print_summary(const energy_view *view)
{
	const EnergyReport *report = view->report;
	const EnergyLine *totals = report->totals;
	energy_sum energy_uj = line_metered_uj(totals);
	double kwh = (double)energy_uj / KWH_UJ;
	g_autofree char *amount = energy_format_amount(kwh);
	printf("Energy:  %s kWh", amount);
	if (kwh < 0.01)
		printf(" = %.1f J", (double)energy_uj / 1e6);
	printf(" (%s, %u%% of the %s)\n", energy_method_name(totals->method),
	       energy_percent(totals->coverage), view->of_jobs ? "run" : "time");
	if (view->of_jobs && report->has_price_per_kwh) {
		g_autofree char *cost = energy_format_amount(kwh * report->price_per_kwh);
		g_autofree char *currency =
			text_printable(report->currency ? report->currency : "");
		printf("Cost:    %s%s%s\n", cost, *currency ? " " : "", currency);
	}
	if (view->of_jobs && report->has_co2_g_per_kwh) {
		g_autofree char *kg = energy_format_amount(kwh * report->co2_g_per_kwh / 1000);
		printf("CO2:     %s kg\n", kg);
	}
	double powered_us = 0;
	for (size_t i = 0; i < report->n_power; i++)
		powered_us += (double)(report->power[i]->end_us - report->power[i]->start_us);
	double mean_watts = powered_us > 0 ? (double)energy_uj / powered_us : 0;
	if (powered_us > 0)
		printf("Power:   %.0f W on average, %.0f W at most\n", mean_watts,
		       MAX(energy_peak_watts(report), mean_watts));
	g_autofree char *start = clock_format(report->start_us);
	g_autofree char *end = clock_format(report->end_us);
	printf("Time:    %s to %s\n", start, end);
}

void energy_print_text(const energy_view *view)
{
	const EnergyReport *report = view->report;
	bool known = report->totals->has_method;
	if (known)
		print_summary(view);
	else
		puts("Energy:  not metered");
	for (size_t i = 0; i < report->n_problems; i++) {
		g_autofree char *problem = text_printable(report->problems[i]);
		printf("%-8s %s\n", known ? "Note:" : "Why:", problem);
	}
	if (known && !view->of_jobs)
		print_balance(report);
	if (known && view->power)
		print_power(report);
	/* Jobs and steps first, where there are any. */
	for (int of_jobs = 1; known && !view->power && of_jobs >= 0; of_jobs--) {
		FOR_REPEATED (const EnergyTable *, table, report, tables) {
			if (table->n_lines && energy_groups[table->group].needs_jobs == of_jobs)
				print_table(view, table);
		}
	}
}

/* A report for programs. What is not known is null in JSON and empty in CSV. */

static const char *const figure_keys[] = { "metered_uj", "jobs_uj", "idle_uj", "other_uj", "kwh",
					   "cost",       "co2_g",   "method",  "coverage" };

/* Jansson's integers end at 2.5 GWh. */
static json_t *sum_json(energy_sum sum_uj)
{
	return sum_uj <= INT64_MAX ? json_integer((json_int_t)sum_uj) : json_real((double)sum_uj);
}

/* An object with figure_keys, which both forms print. */
static json_t *figures(const EnergyReport *report, const EnergyLine *line)
{
	double kwh = (double)line_metered_uj(line) / KWH_UJ;
	json_t *values[G_N_ELEMENTS(figure_keys)] = {
		sum_json(line_metered_uj(line)),
		sum_json(energy_sum_get(line, jobs)),
		sum_json(energy_sum_get(line, idle)),
		sum_json(energy_sum_get(line, other)),
		json_real(kwh),
		report->has_price_per_kwh ? json_real(kwh * report->price_per_kwh) : NULL,
		report->has_co2_g_per_kwh ? json_real(kwh * report->co2_g_per_kwh) : NULL,
		json_string(energy_method_name(line->method)),
		json_real(line->coverage),
	};
	json_t *object = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(figure_keys); i++) {
		json_object_set(object, figure_keys[i],
				line->has_method && values[i] ? values[i] : json_null());
		json_decref(values[i]);
	}
	return object;
}

static json_t *table_json(const EnergyReport *report, const EnergyTable *table)
{
	const group_words *words = &energy_groups[table->group];
	json_t *list = json_array();
	FOR_REPEATED (const EnergyLine *, line, table, lines) {
		json_t *item =
			json_pack("{s:o}", words->word, json_text(*line->name ? line->name : NULL));
		if (words->has_detail)
			json_object_set_new(item, "name", json_text(line->detail));
		json_object_update_new(item, figures(report, line));
		json_array_append_new(list, item);
	}
	return list;
}

static json_t *time_json(int64_t when_us)
{
	return when_us ? json_integer(when_us) : json_null();
}

static json_t *power_json(const EnergyReport *report)
{
	json_t *list = json_array();
	FOR_REPEATED (const EnergyPower *, each, report, power)
		json_array_append_new(
			list, json_pack("{s:o, s:o, s:f}", "start_us", time_json(each->start_us),
					"end_us", time_json(each->end_us), "watts", each->watts));
	return list;
}

void energy_print_json(const energy_view *view)
{
	const EnergyReport *report = view->report;
	json_t *totals = figures(report, report->totals);
	if (report->has_static_uj) {
		energy_sum static_uj = energy_sum_get(report, static);
		energy_sum dynamic_uj = energy_sum_get(report->totals, jobs) - static_uj;
		json_object_set_new(totals, "static_uj", sum_json(static_uj));
		json_object_set_new(totals, "dynamic_uj", sum_json(dynamic_uj));
	}
	json_t *whole = json_pack("{s:o, s:o, s:o, s:o}", "totals", totals, "start_us",
				  time_json(report->start_us), "end_us", time_json(report->end_us),
				  "currency", json_text(report->currency));
	for (size_t i = 0; i < report->n_tables; i++)
		json_object_set_new(whole, energy_groups[report->tables[i]->group].plural,
				    table_json(report, report->tables[i]));
	if (view->of_jobs)
		json_object_set_new(whole, "power", power_json(report));
	json_t *problems = json_array();
	for (size_t i = 0; i < report->n_problems; i++)
		json_array_append_new(problems, json_text(report->problems[i]));
	json_object_set_new(whole, "problems", problems);
	json_print(whole);
}

/* An apostrophe keeps a spreadsheet from taking the text for a formula. */
static void print_csv_text(const char *text)
{
	g_autoptr(GString) shown = g_string_new(NULL);
	char first = text[strspn(text, " ")];
	if (first && strchr("=+-@", first))
		g_string_append_c(shown, '\'');
	text_append_printable(shown, text);
	bool quoted = strpbrk(shown->str, "\",;");
	g_string_replace(shown, "\"", "\"\"", 0);
	printf(quoted ? ",\"%s\"" : ",%s", shown->str);
}

static void print_csv_line(const EnergyReport *report, const char *group, const EnergyLine *line)
{
	fputs(group, stdout);
	print_csv_text(line == report->totals ? "" : line->name);
	print_csv_text(line->detail ? line->detail : "");
	json_auto_t *values = figures(report, line);
	for (size_t i = 0; i < G_N_ELEMENTS(figure_keys); i++) {
		const json_t *value = json_object_get(values, figure_keys[i]);
		putchar(',');
		if (json_is_integer(value))
			printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
		else if (json_is_real(value))
			printf("%.15g", json_real_value(value));
		else if (json_is_string(value))
			fputs(json_string_value(value), stdout);
	}
	putchar('\n');
}

static void print_csv_tables(const EnergyReport *report)
{
	fputs("group,id,name", stdout);
	for (size_t i = 0; i < G_N_ELEMENTS(figure_keys); i++)
		printf(",%s", figure_keys[i]);
	putchar('\n');
	FOR_REPEATED (const EnergyTable *, table, report, tables) {
		for (size_t k = 0; k < table->n_lines; k++)
			print_csv_line(report, energy_groups[table->group].word, table->lines[k]);
	}
	print_csv_line(report, "total", report->totals);
}

void energy_print_csv(const energy_view *view)
{
	const EnergyReport *report = view->report;
	if (view->power)
		puts("start_us,end_us,watts");
	else
		print_csv_tables(report);
	for (size_t i = 0; view->power && i < report->n_power; i++)
		printf("%" PRId64 ",%" PRId64 ",%.0f\n", report->power[i]->start_us,
		       report->power[i]->end_us, report->power[i]->watts);
	for (size_t i = 0; !report->totals->has_method && i < report->n_problems; i++)
		report_info("%s", report->problems[i]);
}
