/* The sections of the page, in their order, but for the timeline (timeline.c). */
#include "cmd/slipway/report/sections.h"

#include "base/number.h"
#include "base/user.h"
#include "core/states.h"
#include "format/energy_figure.h"
#include "wire/energy_sum.h"

/* The page's heading, and its few large figures. */

static const char *describe_window(html *page, span window)
{
	const char *hour = span_seconds(window) < 3600 ? "%H:%M:%S" : "%H:%M";
	const char *first_day = html_clock(page, "%-d %B %Y, ", window.start_us);
	const char *last_day = html_clock(page, "%-d %B %Y, ", window.end_us);
	const char *first_zone = html_clock(page, " %Z", window.start_us);
	const char *last_zone = html_clock(page, " %Z", window.end_us);
	return html_format(page, "%s%s%s to %s%s%s", first_day,
			   html_clock(page, hour, window.start_us),
			   g_str_equal(first_zone, last_zone) ? "" : first_zone,
			   g_str_equal(first_day, last_day) ? "" : last_day,
			   html_clock(page, hour, window.end_us), last_zone);
}

static void add_heading(html *page, const report_data *facts)
{
	const char *cluster = html_name(page, facts->cluster->name);
	html_add(page, "<header><p class=brand>Slipway report</p>\n");
	if (facts->subject)
		html_add(page, "<h1>%s <span>job %s</span></h1>\n<p>%s on %s",
			 html_name(page, facts->latest.name),
			 html_text(page, facts->subject, RUN_NAME_CHARS),
			 html_name(page, user_name(facts->latest.uid)), cluster);
	else
		html_add(page, "<h1>%s</h1>\n<p>%s", cluster,
			 html_plural(page, facts->timeline_rows[RESOURCE_CPUS]->all->len, "node"));
	for (resource kind = 0; !facts->subject && kind < RESOURCE_COUNT; kind++) {
		if (facts->timeline_rows[kind]->size)
			html_add(page, ", %s",
				 html_plural(page, facts->timeline_rows[kind]->size,
					     resource_noun(kind)));
	}
	html_add(page, " · %s</p></header>\n", describe_window(page, facts->window));
}

static void add_tile(html *page, const char *title, const char *value, const char *detail)
{
	html_add(page, "<div><dt>%s</dt> <dd><strong>%s</strong> %s</dd></div>\n", title, value,
		 detail);
}

static void add_jobs(html *page, const report_data *facts)
{
	g_autoptr(GString) bar = g_string_new(NULL);
	g_autoptr(GString) words = g_string_new(NULL);
	for (outcome which = 0; which < OUTCOME_COUNT; which++) {
		uint64_t count = facts->jobs[which];
		if (!count)
			continue;
		if (which != OUTCOME_REQUEUED)
			g_string_append_printf(bar, "<i class=%s style=flex:%" PRIu64 "></i>",
					       outcome_word(which), count);
		g_string_append_printf(words, "<span class=\"dot %s\">%s %s</span> ",
				       outcome_word(which), html_count(page, count),
				       outcome_word(which));
	}
	add_tile(page, "Jobs", html_count(page, report_data_job_count(facts)),
		 bar->len ? html_format(page, "<span class=split>%s</span>%s", bar->str, words->str)
			  : "in this time");
}

static void add_use(html *page, const report_data *facts, resource kind)
{
	double size = (double)facts->timeline_rows[kind]->size;
	if (size <= 0)
		return;
	const char *noun = resource_noun(kind);
	double mean = series_mean(&facts->held[kind]);
	double seconds = mean * span_seconds(facts->window);
	bool in_hours = seconds >= 3600;
	const char *amount = html_number(page, in_hours ? seconds / 3600 : seconds);
	const char *unit = html_format(page, "%s-%s", noun, in_hours ? "hours" : "seconds");
	const char *title = html_format(page, "%ss allocated", noun);
	if (facts->subject)
		add_tile(page, title, amount, unit);
	else
		add_tile(page, title, html_percent(page, mean / size),
			 html_format(page, "%s %s", amount, unit));
}

static void add_wait(html *page, const report_data *facts)
{
	const waits *all = &facts->waits;
	if (!all->count)
		return;
	add_tile(page, "Median wait", html_duration(page, waits_quantile(all, 0.5)),
		 html_format(page, "95%% within %s",
			     html_duration(page, waits_quantile(all, 0.95))));
}

static void add_one_job(html *page, const report_data *facts)
{
	const run *job = &facts->latest;
	const char *why = html_text(page, job->explanation, RUN_NOTE_CHARS);
	if (!*why && job->state == JOB_PENDING)
		why = job_reason_name(job->reason);
	if (!*why && job->attempt)
		why = html_format(page, "in attempt %u", job->attempt + 1);
	add_tile(page, "State",
		 html_format(page, "<span class=\"dot %s\">%s</span>",
			     outcome_word(run_outcome(job)), html_state(page, job)),
		 why);
	const char *submitted = html_time(page, facts->window, job->submit_us);
	const char *partition = html_name(page, job->partition);
	if (job->waited.start_us)
		add_tile(page, "Waited", html_duration(page, span_seconds(job->waited)),
			 html_format(page, "submitted %s to %s", submitted, partition));
	else
		add_tile(page, "Submitted", submitted,
			 html_format(page, "to %s, and not eligible to start", partition));
	if (!job->ran.start_us)
		return;
	add_tile(page, "Ran", html_duration(page, span_seconds(job->ran)),
		 job->time_limit_s > 0 ? html_format(page, "with a limit of %s",
						     html_duration(page, (double)job->time_limit_s))
				       : "with no limit");
	add_tile(page, "Held", html_plural(page, job->cpus, "CPU"),
		 html_format(page, "%s%s%son %s", job->gpus ? "and " : "",
			     job->gpus ? html_plural(page, job->gpus, "GPU") : "",
			     job->gpus ? " " : "", html_name(page, job->nodelist)));
}

static void add_energy(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	metered total = metered_of_line(report->totals);
	if (!total.method) {
		add_tile(page, "Energy", "unknown", "not metered: <a href=#power>see why</a>");
		return;
	}
	double kwh = total.energy_uj / KWH_UJ;
	g_autoptr(GString) detail = g_string_new(html_method(page, &total));
	if (report->has_price_per_kwh)
		g_string_append_printf(detail, "<br><span>%s %s</span>",
				       html_number(page, kwh * report->price_per_kwh),
				       html_name(page, report->currency ? report->currency : ""));
	double co2_g = kwh * report->co2_g_per_kwh;
	if (report->has_co2_g_per_kwh)
		g_string_append_printf(detail, "%s<span>%s %s CO₂</span>",
				       report->has_price_per_kwh ? ", " : "<br>",
				       html_number(page, co2_g < 1000 ? co2_g : co2_g / 1000),
				       co2_g < 1000 ? "g" : "kg");
	if (facts->unmetered)
		g_string_append_printf(detail, "<br>%s not metered",
				       html_plural(page, facts->unmetered, "run"));
	add_tile(page, "Energy", html_energy(page, total.energy_uj, total.energy_uj), detail->str);
}

void section_summary(html *page, const report_data *facts)
{
	add_heading(page, facts);
	html_add(page, "<dl id=summary>\n");
	if (is_of_one_job(facts)) {
		add_one_job(page, facts);
	} else {
		add_jobs(page, facts);
		for (resource kind = 0; kind < RESOURCE_COUNT; kind++)
			add_use(page, facts, kind);
		add_wait(page, facts);
	}
	add_energy(page, facts);
	html_add(page, "</dl>\n");
}

/* How full the nodes were, and how long jobs waited for them. */

#define PLOT_PX 130
#define LEAST_QUEUE 0.05 /* less would be a flat line */

static const char *describe_column(html *page, const report_data *facts, resource kind,
				   size_t column)
{
	uint64_t size = facts->timeline_rows[kind]->size;
	double held = facts->held[kind].at[column];
	if (!size)
		return "";
	return html_format(page, "%s%s: %s of %s", kind == RESOURCE_CPUS ? "" : "<br>",
			   html_percent(page, held / (double)size), html_number(page, held),
			   html_plural(page, size, resource_noun(kind)));
}

void section_utilisation(html *page, const report_data *facts)
{
	if (!facts->run_count || is_of_one_job(facts))
		return;
	double cpus = (double)facts->timeline_rows[RESOURCE_CPUS]->size;
	double gpus = (double)facts->timeline_rows[RESOURCE_GPUS]->size;
	html_begin_card(page, "utilisation", "Utilisation", NULL);
	html_add(page, "<p class=legend>%s%s<span>allocated, of %s</span></p>\n",
		 chart_key(page, "cpus", "CPUs"), gpus > 0 ? chart_key(page, "gpus", "GPUs") : "",
		 facts->subject ? "the nodes that it ran on" : "all nodes");
	chart plot = chart_begin(page, "", facts->window, PLOT_PX, "Utilisation over time");
	chart_add_percent_scale(&plot);
	chart_add_series(&plot, "cpus", &facts->held[RESOURCE_CPUS], 1 / MAX(cpus, 1));
	if (gpus > 0)
		chart_add_series(&plot, "gpus bare", &facts->held[RESOURCE_GPUS], 1 / gpus);
	for (size_t i = 0; i < COLUMNS; i++)
		chart_add_probe(&plot, span_column(facts->window, i),
				html_format(page, "%s%s",
					    describe_column(page, facts, RESOURCE_CPUS, i),
					    describe_column(page, facts, RESOURCE_GPUS, i)));
	chart_end(&plot);
	html_end_card(page);
}

static void add_queue(html *page, const report_data *facts)
{
	html_begin_card(page, "queue", "Jobs waiting", "Eligible to start, and not yet started.");
	chart plot = chart_begin(page, "", facts->window, PLOT_PX, "Waiting jobs over time");
	chart_add_scale(&plot, series_peak(&facts->waiting), html_number);
	chart_add_series(&plot, "pending", &facts->waiting, 1);
	for (size_t i = 0; i < COLUMNS; i++)
		chart_add_probe(
			&plot, span_column(facts->window, i),
			html_format(page, "%s waiting", html_number(page, facts->waiting.at[i])));
	chart_end(&plot);
	html_end_card(page);
}

static void add_classes(html *page, const waits *all)
{
	html_begin_card(page, "waits", "Waits",
			html_format(page, "Of %s that started. The longest was %s.",
				    html_plural(page, all->count, "run"),
				    html_duration(page, waits_quantile(all, 1))));
	uint64_t most = 0;
	unsigned shown = 4;
	for (unsigned i = 0; i < WAIT_CLASSES; i++) {
		most = MAX(most, all->in_class[i]);
		if (all->in_class[i] && i >= shown)
			shown = i + 1;
	}
	html_add(page, "<div class=bars>\n");
	for (unsigned i = 0; i < shown; i++) {
		double count = (double)all->in_class[i];
		chart_add_bar(page, "pending", waits_class_name(i), count / (double)most,
			      html_count(page, all->in_class[i]),
			      html_percent(page, count / (double)all->count));
	}
	html_add(page, "</div>\n");
	html_end_card(page);
}

void section_waits(html *page, const report_data *facts)
{
	bool has_queue = series_peak(&facts->waiting) >= LEAST_QUEUE;
	if (is_of_one_job(facts) || (!facts->waits.count && !has_queue))
		return;
	html_add(page, "<div class=pair>\n");
	if (has_queue)
		add_queue(page, facts);
	if (facts->waits.count)
		add_classes(page, &facts->waits);
	html_add(page, "</div>\n");
}

/* Power over time, or why there is none. */

#define POWER_PLOT_PX 150
#define MOST_PROBLEMS 8U
#define PROBLEM_CHARS 500

static void add_problems(html *page, const EnergyReport *report)
{
	if (!report->n_problems)
		return;
	html_add(page, "<ul class=note>\n");
	for (size_t i = 0; i < MIN(report->n_problems, MOST_PROBLEMS); i++)
		html_add(page, "<li>%s\n", html_text(page, report->problems[i], PROBLEM_CHARS));
	if (report->n_problems > MOST_PROBLEMS)
		html_add(page, "<li>slipway energy lists %zu more\n",
			 report->n_problems - MOST_PROBLEMS);
	html_add(page, "</ul>\n");
}

/* Power of less than two seconds may have no whole one. */
static double peak_watts(const EnergyReport *report)
{
	double peak = energy_peak_watts(report);
	return peak > 0 ? peak
			: MAX(report->power[0]->watts, report->power[report->n_power - 1]->watts);
}

static void add_levels(const chart *plot, const EnergyReport *report, const char *style,
		       bool only_jobs)
{
	g_autofree level *levels = g_new(level, report->n_power);
	for (size_t i = 0; i < report->n_power; i++) {
		const EnergyPower *each = report->power[i];
		levels[i] = (level){ { each->start_us, each->end_us },
				     only_jobs ? each->jobs_watts : each->watts };
	}
	chart_add_area(plot, style, levels, report->n_power);
}

static void add_legend(html *page, const report_data *facts)
{
	metered all = metered_of_line(facts->energy->totals);
	html_add(page, "<p class=legend>");
	if (!facts->subject)
		html_add(page, "%s%s", chart_key(page, "power", "jobs"),
			 chart_key(page, "rest", "idle and other"));
	html_add(page, "<span>%s at most, %s</span></p>\n",
		 html_watts(page, peak_watts(facts->energy)), html_method(page, &all));
}

static void add_power_chart(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	add_legend(page, facts);
	chart plot = chart_begin(page, "", facts->window, POWER_PLOT_PX, "Power over time");
	chart_add_scale(&plot, peak_watts(report), html_watts);
	if (!facts->subject)
		add_levels(&plot, report, "rest", false);
	add_levels(&plot, report, "power", !facts->subject);
	FOR_REPEATED (const EnergyPower *, each, report, power) {
		const char *text = html_watts(page, each->watts);
		if (each->has_jobs_watts)
			text = html_format(page, "%s, of which jobs %s", text,
					   html_watts(page, each->jobs_watts));
		chart_add_probe(&plot, (span){ each->start_us, each->end_us }, text);
	}
	chart_end(&plot);
}

void section_power(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	html_begin_card(page, "power", "Power", NULL);
	if (!report->totals->has_method)
		html_add(page, "<p>Nothing was metered, so power and energy are unknown.</p>\n");
	else if (!report->n_power)
		html_add(page, "<p>The ledger gave no power over time.</p>\n");
	else
		add_power_chart(page, facts);
	add_problems(page, report);
	html_end_card(page);
}

/* The steps of the job that the page is about: when they ran, and what they used. */

#define ROW_PX 22

static void add_step_chart(html *page, const report_data *facts)
{
	const GArray *steps = facts->steps;
	html_add(page, "<p class=legend>");
	boxes_add_keys(page, steps);
	html_add(page, "</p>\n");
	chart plot =
		chart_begin(page, "", facts->window, ROW_PX * (int)steps->len, "Steps over time");
	double height = 100.0 / steps->len;
	for (guint i = 0; i < steps->len; i++) {
		const run *step = &g_array_index(steps, run, i);
		chart_add_label(&plot, (i + 0.5) * height, html_name(page, step->id));
		boxes_begin(&plot, step, g_str_has_suffix(step->id, ".batch") ? "rest" : "c0");
		boxes_add(&plot, step, (i + 0.08) * height, 0.88 * height, true);
		boxes_end(&plot, step, (i + 1) * height);
	}
	chart_end(&plot);
}

static void add_row(html *page, const run *step, double scale_uj)
{
	bool has_usage = run_outcome(step) != OUTCOME_RUNNING && step->max_rss_kb;
	const char *memory = html_format(page, "%s MiB",
					 html_number(page, (double)step->max_rss_kb / (double)KIB));
	html_add(page,
		 "<tr><td>%s%s <td>%s <td><span class=\"dot %s\">%s</span> <td>%s <td class=n>%s "
		 "<td class=n>%s <td class=n>%s <td class=n>%s <td class=n>%s "
		 "<td><small>%s</small>\n",
		 html_name(page, step->id),
		 step->attempt ? html_format(page, " <small>attempt %u</small>", step->attempt + 1)
			       : "",
		 html_name(page, step->name), outcome_word(run_outcome(step)),
		 html_state(page, step), html_name(page, step->nodelist),
		 html_count(page, step->cpus), html_duration(page, span_seconds(step->ran)),
		 has_usage ? html_duration(page, (double)step->cpu_us / 1e6) : "",
		 has_usage ? memory : "",
		 step->energy.method ? html_energy(page, step->energy.energy_uj, scale_uj) : "",
		 html_method(page, &step->energy));
}

void section_steps(html *page, const report_data *facts)
{
	const GArray *steps = facts->steps;
	if (!steps->len)
		return;
	html_begin_card(page, "steps", "Steps",
			facts->step_count > steps->len
				? html_format(page, "The first %u of %s; sacct lists them all.",
					      steps->len, html_count(page, facts->step_count))
				: NULL);
	add_step_chart(page, facts);
	double most_uj = 0;
	for (guint i = 0; i < steps->len; i++)
		most_uj = MAX(most_uj, g_array_index(steps, run, i).energy.energy_uj);
	html_add(page, "<div class=scroll><table><tr><th>Step<th>Name<th>State<th>Nodes"
		       "<th class=n>CPUs<th class=n>Elapsed<th class=n>CPU time"
		       "<th class=n>Max RSS<th class=n>Energy<th>Method\n");
	for (guint i = 0; i < steps->len; i++)
		add_row(page, &g_array_index(steps, run, i), most_uj);
	html_add(page, "</table></div>\n");
	html_end_card(page);
}

/* Who and what used the energy: by user or by device, and by job. */

/* A list keeps the unit of the page's total, unless it is smaller by more than this. */
#define UNIT_REACH 100

typedef struct {
	const char *name;
	const char *style; /* of its bar; NULL for none */
	metered energy;
} entry;

/* The largest, then their rest, idle and other. */
typedef struct {
	entry at[SHORTLIST_LENGTH + 3];
	size_t length;
} list;

static void append(list *self, const char *name, const char *style, metered energy)
{
	self->at[self->length++] = (entry){ name, style, energy };
}

static void append_rest(html *page, list *self, uint64_t count, metered energy)
{
	if (count)
		append(self, html_format(page, "%s more", html_count(page, count)), NULL, energy);
}

static void add_bars(html *page, const EnergyReport *report, const list *self)
{
	double most_uj = 1;
	for (size_t i = 0; i < self->length; i++)
		most_uj = MAX(most_uj, self->at[i].style ? self->at[i].energy.energy_uj : 0);
	double scale_uj = MIN((double)line_metered_uj(report->totals), most_uj * UNIT_REACH);
	html_add(page, "<div class=bars>\n");
	for (size_t i = 0; i < self->length; i++) {
		const entry *each = &self->at[i];
		double energy_uj = each->energy.energy_uj;
		chart_add_bar(page, each->style, each->name, each->style ? energy_uj / most_uj : 0,
			      each->energy.method ? html_energy(page, energy_uj, scale_uj) : "",
			      html_method(page, &each->energy));
	}
	html_add(page, "</div>\n");
}

static int most_first(const void *a, const void *b)
{
	energy_sum left = line_metered_uj(*(EnergyLine *const *)a);
	energy_sum right = line_metered_uj(*(EnergyLine *const *)b);
	return (left < right) - (left > right);
}

static const char *name_line(html *page, EnergyGroup group, const EnergyLine *line)
{
	uint32_t uid = 0;
	if (group != ENERGY_GROUP__ENERGY_BY_USER)
		return html_name(page, line->name);
	return number_parse_u32(line->name, 0, UINT32_MAX, &uid) ? html_name(page, user_name(uid))
								 : "(unknown)";
}

/* With these the users' list adds up to the total. They are parts of it, so never measured. */
static void append_idle_and_other(list *self, const EnergyLine *totals)
{
	metered part = metered_of_line(totals);
	part.method = MAX(part.method, ENERGY_METHOD__ENERGY_APPORTIONED);
	part.energy_uj = (double)energy_sum_get(totals, idle);
	append(self, "<small>idle: held by no job</small>", "rest", part);
	part.energy_uj = (double)energy_sum_get(totals, other);
	append(self, "<small>other: caused by no job</small>", "rest", part);
}

static void add_table(html *page, const EnergyReport *report, const EnergyTable *table)
{
	EnergyLine **lines = arena_array(page->pool, EnergyLine *, table->n_lines + 1);
	for (size_t i = 0; i < table->n_lines; i++)
		lines[i] = table->lines[i];
	qsort(lines, table->n_lines, sizeof(*lines), most_first);
	list shown = { 0 };
	metered rest = { 0 };
	for (size_t i = 0; i < table->n_lines; i++) {
		metered energy = metered_of_line(lines[i]);
		if (i < SHORTLIST_LENGTH)
			append(&shown, name_line(page, table->group, lines[i]), "power", energy);
		else
			metered_add(&rest, &energy);
	}
	append_rest(page, &shown, table->n_lines - shown.length, rest);
	bool by_user = table->group == ENERGY_GROUP__ENERGY_BY_USER;
	if (by_user)
		append_idle_and_other(&shown, report->totals);
	html_begin_card(page, by_user ? "users" : "devices",
			by_user ? "Energy by user" : "Energy by device", NULL);
	add_bars(page, report, &shown);
	html_end_card(page);
}

static void add_costly_jobs(html *page, const report_data *facts)
{
	const shortlist *costly = &facts->costly;
	list shown = { 0 };
	for (size_t i = 0; i < costly->length; i++) {
		const run *job = &costly->at[i];
		append(&shown,
		       html_format(page, "<small>%s</small> %s",
				   html_text(page, job->id, RUN_NAME_CHARS),
				   html_name(page, job->name)),
		       "power", job->energy);
	}
	append_rest(page, &shown, costly->offered - costly->length, costly->rest);
	html_begin_card(page, "jobs", "Energy by job",
			facts->cuts_jobs ? "A job that reaches beyond this time counts whole."
					 : NULL);
	add_bars(page, facts->energy, &shown);
	html_end_card(page);
}

void section_energy(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	if (!report->totals->has_method)
		return;
	html_add(page, "<div class=pair>\n");
	for (size_t i = 0; i < report->n_tables; i++)
		add_table(page, report, report->tables[i]);
	if (facts->costly.length && !is_of_one_job(facts))
		add_costly_jobs(page, facts);
	html_add(page, "</div>\n");
}

/* The jobs that somebody may have to look after: those that failed, and those that still wait. */

static void begin_table(html *page, const char *id, const char *title, const shortlist *listed,
			const char *which, const char *headings)
{
	html_begin_card(page, id, title,
			listed->offered > listed->length
				? html_format(page, "The %zu %s of %s.", listed->length, which,
					      html_count(page, listed->offered))
				: NULL);
	html_add(page, "<div class=scroll><table><tr><th>Job<th>Name<th>User%s\n", headings);
}

static void begin_row(html *page, const run *job)
{
	html_add(page, "<tr><td>%s <td>%s <td>%s ", html_name(page, job->id),
		 html_name(page, job->name), html_name(page, user_name(job->uid)));
}

static void end_table(html *page)
{
	html_add(page, "</table></div>\n");
	html_end_card(page);
}

static void add_failed(html *page, const report_data *facts)
{
	begin_table(page, "failed", "Failed", &facts->failed, "latest",
		    "<th>Nodes<th class=n>Ran<th>State<th>Why");
	for (size_t i = 0; i < facts->failed.length; i++) {
		const run *job = &facts->failed.at[i];
		begin_row(page, job);
		html_add(page,
			 "<td>%s <td class=n>%s <td><span class=\"dot failed\">%s</span> "
			 "<td class=prose>%s\n",
			 html_name(page, job->nodelist),
			 html_duration(page, span_seconds(job->ran)), html_state(page, job),
			 html_text(page, job->explanation, RUN_NOTE_CHARS));
	}
	end_table(page);
}

static void add_pending(html *page, const report_data *facts)
{
	begin_table(page, "pending", "Pending now", &facts->pending, "oldest",
		    "<th class=n>Jobs<th class=n>CPUs each<th>Submitted<th>Reason");
	for (size_t i = 0; i < facts->pending.length; i++) {
		const run *job = &facts->pending.at[i];
		begin_row(page, job);
		html_add(page, "<td class=n>%s <td class=n>%s <td>%s <td>%s\n",
			 html_count(page, job->jobs), html_count(page, job->cpus),
			 html_time(page, facts->window, job->submit_us),
			 job_reason_name(job->reason));
	}
	end_table(page);
}

void section_problem_jobs(html *page, const report_data *facts)
{
	if (is_of_one_job(facts))
		return;
	if (facts->failed.length)
		add_failed(page, facts);
	if (facts->pending.length)
		add_pending(page, facts);
}
