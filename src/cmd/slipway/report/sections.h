/* The parts of the page, in their order. One that has nothing to show adds nothing. */
#pragma once

#include "cmd/slipway/report/html.h"
#include "cmd/slipway/report/report_data.h"

extern const char page_style[];

void section_summary(html *page, const report_data *facts);
void section_timeline(html *page, const report_data *facts);
void section_utilisation(html *page, const report_data *facts);
void section_power(html *page, const report_data *facts);
void section_steps(html *page, const report_data *facts);
void section_energy(html *page, const report_data *facts);
void section_waits(html *page, const report_data *facts);
void section_problem_jobs(html *page, const report_data *facts);

/* A page about one job has no use for some of them. */
static inline bool is_of_one_job(const report_data *facts)
{
	return facts->subject && report_data_job_count(facts) == 1;
}

static inline const char *resource_noun(resource kind)
{
	return kind == RESOURCE_CPUS ? "CPU" : "GPU";
}
