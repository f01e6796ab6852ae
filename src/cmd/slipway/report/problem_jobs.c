/* The jobs that somebody may have to look after: those that failed, and those that still wait. */
#include "base/user.h"
#include "cmd/slipway/report/sections.h"
#include "core/states.h"

static void begin_table(html *page, const char *id, const char *title, const shortlist *list,
			const char *which, const char *headings)
{
	html_begin_card(page, id, title,
			list->offered > list->length
				? html_format(page, "The %zu %s of %s.", list->length, which,
					      html_count(page, list->offered))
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
