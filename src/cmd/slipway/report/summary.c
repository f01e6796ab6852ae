/* The page's heading, and its few large figures. */
#include <inttypes.h>

#include "base/user.h"
#include "cmd/slipway/report/sections.h"
#include "core/states.h"
#include "format/energy_figure.h"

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
