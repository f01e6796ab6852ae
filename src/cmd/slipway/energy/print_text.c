/* A report for people. */
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/slipway/energy/print.h"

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
		size_t column = i % self->columns;
		const char *text = self->cells->pdata[i];
		int room = (int)(widths[column] - g_utf8_strlen(text, -1));
		bool left = self->flush_left[column];
		g_string_append_printf(line, "%*s%s%*s  ", left ? 0 : room, "", text,
				       left ? room : 0, "");
		if (column + 1 == self->columns) {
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
	for (size_t i = 0; i < table->n_lines; i++) {
		const EnergyLine *line = table->lines[i];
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
	for (size_t i = 0; i < report->n_power; i++) {
		const EnergyPower *each = report->power[i];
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
		for (size_t i = 0; i < report->n_tables; i++) {
			const EnergyTable *table = report->tables[i];
			if (table->n_lines && energy_groups[table->group].needs_jobs == of_jobs)
				print_table(view, table);
		}
	}
}
