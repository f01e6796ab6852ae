/* The parts of the page, in their order. One that has nothing to show adds nothing. */
#pragma once

#include "cmd/slipway/report/html.h"

extern const char page_style[];

typedef void section_writer(html *page, const report_data *facts);
section_writer section_summary, section_timeline, section_utilisation, section_power, section_steps,
	section_energy, section_waits, section_problem_jobs;

/* A page about one job has no use for some of them. */
static inline bool is_of_one_job(const report_data *facts)
{
	return facts->subject && report_data_job_count(facts) == 1;
}

static inline const char *resource_noun(resource kind)
{
	return kind == RESOURCE_CPUS ? "CPU" : "GPU";
}
