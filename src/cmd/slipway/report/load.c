/* How full the nodes were, and how long jobs waited for them. */
#include "cmd/slipway/report/chart.h"
#include "cmd/slipway/report/sections.h"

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
