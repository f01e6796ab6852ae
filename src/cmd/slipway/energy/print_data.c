/* A report for programs. What is not known is null in JSON and empty in CSV. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/output.h"
#include "cmd/slipway/energy/print.h"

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
	for (size_t i = 0; i < table->n_lines; i++) {
		const EnergyLine *line = table->lines[i];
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
	for (size_t i = 0; i < report->n_power; i++) {
		const EnergyPower *each = report->power[i];
		json_array_append_new(
			list, json_pack("{s:o, s:o, s:f}", "start_us", time_json(each->start_us),
					"end_us", time_json(each->end_us), "watts", each->watts));
	}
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
	for (size_t i = 0; i < report->n_tables; i++) {
		const EnergyTable *table = report->tables[i];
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
