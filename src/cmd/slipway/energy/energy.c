/* slipway energy: printing a report as text, JSON or CSV, and then the command line that asks
 * for it. */
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "base/user.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/output.h"
#include "cmd/slipway/energy/ask.h"
#include "format/energy_figure.h"
#include "wire/energy_sum.h"

typedef struct {
	const char *word;    /* for --by, and in CSV */
	const char *plural;  /* the key in JSON */
	const char *heading; /* of the column of names */
	const char *unnamed; /* stands for an empty name in text */
	bool has_detail, has_idle, needs_jobs;
} group_words;

#define GROUP_LAST ENERGY_GROUP__ENERGY_BY_STEP
/* By EnergyGroup. */
extern const group_words energy_groups[GROUP_LAST + 1];

typedef struct {
	const EnergyReport *report; /* with users' names for their uids, and only known groups */
	bool of_jobs;               /* rather than of the cluster */
	bool power;                 /* list the power over time, rather than the tables */
} energy_view;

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

static void energy_print_text(const energy_view *view)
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

static void energy_print_json(const energy_view *view)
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

static void energy_print_csv(const energy_view *view)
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

/* The command line. */

const group_words energy_groups[GROUP_LAST + 1] = {
	[ENERGY_GROUP__ENERGY_BY_USER] = { "user", "users", "USER", "(unknown)" },
	[ENERGY_GROUP__ENERGY_BY_ACCOUNT] = { "account", "accounts", "ACCOUNT", "(none)" },
	[ENERGY_GROUP__ENERGY_BY_NODE] = { "node", "nodes", "NODE", "", .has_idle = true },
	[ENERGY_GROUP__ENERGY_BY_DEVICE] = { "device", "devices", "DEVICE", "", true, true },
	[ENERGY_GROUP__ENERGY_BY_JOB] = { "job", "jobs", "JOB", "", true, .needs_jobs = true },
	[ENERGY_GROUP__ENERGY_BY_STEP] = { "step", "steps", "STEP", "", true, .needs_jobs = true },
};

typedef struct {
	arena *pool;
	GPtrArray *choices; /* EnergyJobChoice */
} job_list;

typedef struct {
	job_list jobs;
	unsigned groups; /* a bit for each */
	int64_t start_us, end_us;
	bool json, csv, power;
	ledger_location ledger;
} settings;

static bool add_job(void *member, const char *word)
{
	job_list *list = member;
	Target target;
	if (!target_parse(word, &target) || target.has_step)
		return refuse(
			"an id looks like 45, 48+1, 12_3 or 12_[4-9]; its steps are shown too",
			"invalid job id: %s", word);
	g_ptr_array_add(list->choices, ask_job_choice(&target, list->pool));
	return true;
}

/* An empty list, as from a variable that is not set, must not come to mean the whole cluster. */
static bool add_jobs(void *member, const char *value)
{
	return value[strspn(value, ", ")] ? target_each_word(member, value, add_job)
					  : add_job(member, value);
}

static bool add_group(void *member, const char *word)
{
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (!g_ascii_strcasecmp(word, energy_groups[group].word)) {
			*(unsigned *)member |= 1U << group;
			return true;
		}
	}
	return refuse("give user, account, node or device; with -j also job or step",
		      "cannot group by '%s'", word);
}

static bool add_groups(void *member, const char *value)
{
	return *value ? flag_each_word(member, value, add_group) : add_group(member, value);
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs|job", 'j', "LIST", add_jobs, AT(jobs),
	  "these jobs, rather than the whole cluster" },
	{ "by", 0, "LIST", add_groups, AT(groups),
	  "user, account, node or device; with -j also job or step" },
	{ "starttime", 'S', "TIME", ask_set_start, AT(start_us),
	  "from then, rather than the beginning" },
	{ "endtime", 'E', "TIME", ask_set_end, AT(end_us), "until then, rather than now" },
	{ "power", 0, NULL, flag_set_true, AT(power), "with -j: list the power over time" },
	{ "json", 0, NULL, flag_set_true, AT(json), "print JSON" },
	{ "csv", 0, NULL, flag_set_true, AT(csv), "print CSV" },
	LEDGER_FLAGS(AT(ledger)),
	{ 0 },
};

static const flag_table table = { "", "Show the energy of jobs, or of the whole cluster.", flags };

static bool check_settings(const settings *given, char **operands)
{
	if (*operands)
		return refuse("a job's id follows -j", "unexpected argument: %s", *operands);
	if (given->json && given->csv)
		return refuse("give one of them", "--json and --csv exclude each other");
	if (given->start_us > given->end_us)
		return refuse("-S is the start, and -E the end", "the time ends before it starts");
	if (given->power && given->groups && !given->json)
		return refuse("--json has both", "--power and --by exclude each other");
	if (given->jobs.choices->len)
		return true;
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (given->groups >> group & 1 && energy_groups[group].needs_jobs)
			return refuse("sacct -o JobID,ConsumedEnergy lists all jobs",
				      "--by %s needs -j", energy_groups[group].word);
	}
	return !given->power || refuse("power over time is kept for jobs", "--power needs -j");
}

static unsigned usual_groups(const settings *given)
{
	if (!given->jobs.choices->len)
		return 1U << ENERGY_GROUP__ENERGY_BY_USER;
	return 1U << ENERGY_GROUP__ENERGY_BY_JOB | 1U << ENERGY_GROUP__ENERGY_BY_STEP |
	       1U << ENERGY_GROUP__ENERGY_BY_DEVICE;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(EnergyLine *const *)a)->name, (*(EnergyLine *const *)b)->name);
}

static void name_users(EnergyTable *users)
{
	for (size_t i = 0; i < users->n_lines; i++) {
		uint32_t uid = 0;
		if (number_parse_u32(users->lines[i]->name, 0, UINT32_MAX, &uid))
			users->lines[i]->name = (char *)user_name(uid);
	}
	if (users->n_lines)
		qsort(users->lines, users->n_lines, sizeof(EnergyLine *), by_name);
}

static EnergyReport *fetch(const settings *given, arena *pool)
{
	unsigned wanted = given->groups ? given->groups : usual_groups(given);
	EnergyGroup groups[GROUP_LAST];
	EnergyQuery query = { MESSAGE_OF(energy_query), .groups = groups };
	for (unsigned group = 1; group <= GROUP_LAST; group++) {
		if (wanted >> group & 1)
			groups[query.n_groups++] = group;
	}
	query.n_jobs = given->jobs.choices->len;
	query.jobs = (EnergyJobChoice **)given->jobs.choices->pdata;
	query.start_us = given->start_us;
	query.end_us = given->end_us;
	const Message *answer =
		ask_ledger(&given->ledger, MESSAGE(ENERGY_QUERY, energy_query, &query),
			   MESSAGE__BODY_ENERGY_REPORT, pool);
	if (!answer)
		return NULL;
	EnergyReport *report = answer->energy_report;
	size_t kept = 0;
	FOR_REPEATED (EnergyTable *, each, report, tables) {
		if (each->group == ENERGY_GROUP__ENERGY_BY_USER)
			name_users(each);
		if (each->group >= 1 && each->group <= GROUP_LAST)
			report->tables[kept++] = each;
	}
	report->n_tables = kept;
	return report;
}

int energy_main(int argc, char **argv)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) choices = g_ptr_array_new();
	settings given = { { pool, choices }, .end_us = TIME_NEVER };
	int status = EXIT_SUCCESS;
	char **operands = flags_parse(&table, argv, &given, &status);
	if (!operands)
		return status;
	energy_view view = { .of_jobs = choices->len, .power = given.power };
	if (!check_settings(&given, operands) || !(view.report = fetch(&given, pool)))
		return EXIT_FAILURE;
	if (given.json)
		energy_print_json(&view);
	else if (given.csv)
		energy_print_csv(&view);
	else
		energy_print_text(&view);
	return EXIT_SUCCESS;
}
