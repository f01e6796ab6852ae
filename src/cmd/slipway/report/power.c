/* Power over time, or why there is none. */
#include "cmd/slipway/report/chart.h"
#include "cmd/slipway/report/sections.h"
#include "format/energy_figure.h"

#define PLOT_PX 150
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

static void add_chart(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	add_legend(page, facts);
	chart plot = chart_begin(page, "", facts->window, PLOT_PX, "Power over time");
	chart_add_scale(&plot, peak_watts(report), html_watts);
	if (!facts->subject)
		add_levels(&plot, report, "rest", false);
	add_levels(&plot, report, "power", !facts->subject);
	for (size_t i = 0; i < report->n_power; i++) {
		const EnergyPower *each = report->power[i];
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
		add_chart(page, facts);
	add_problems(page, report);
	html_end_card(page);
}
