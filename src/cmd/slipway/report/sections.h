/* The parts of the page, in their order. One that has nothing to show adds nothing. */
#pragma once

#include "cmd/slipway/report/html.h"
#include "cmd/slipway/report/survey.h"

extern const char page_style[];

void section_summary(html *page, const survey *facts);
void section_timeline(html *page, const survey *facts);
void section_utilisation(html *page, const survey *facts);
void section_power(html *page, const survey *facts);
void section_steps(html *page, const survey *facts);
void section_energy(html *page, const survey *facts);
void section_waits(html *page, const survey *facts);
void section_troubles(html *page, const survey *facts);

/* A page about one job has no use for some of them. */
static inline bool is_of_one_job(const survey *facts)
{
	return facts->subject && survey_job_count(facts) == 1;
}

static inline const char *resource_noun(resource kind)
{
	return kind == RESOURCE_CPUS ? "CPU" : "GPU";
}
