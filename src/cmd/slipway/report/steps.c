/* The steps of the job that the page is about: when they ran, and what they used. */
#include "base/limits.h"
#include "cmd/slipway/report/boxes.h"
#include "cmd/slipway/report/sections.h"

#define ROW_PX 22

static void add_chart(html *page, const report_data *facts)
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
	add_chart(page, facts);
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
