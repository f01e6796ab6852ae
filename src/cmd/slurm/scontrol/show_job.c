/* show job, show step */
#include "cmd/slurm/scontrol/scontrol.h"
#include "core/states.h"
#include "format/common.h"

static void add_step_rows(JobRecord *job, const id_list *ids, row at, GArray *rows)
{
	job_sort_steps(job);
	for (size_t i = 0; i < job->n_steps; i++) {
		at.step = job->steps[i];
		if (!job_state_is_final(at.step->state) && id_list_has(ids, job, at.step))
			g_array_append_val(rows, at);
	}
}

/* The jobs that `words` name, or all; or their running steps. NULL after an error. */
static GArray *find_rows(scontrol *self, char **words, bool steps)
{
	const char *doing = steps ? "slurm_get_job_steps error" : "slurm_load_jobs error";
	g_auto(job_filter) filter = { 0 };
	if (*words && !filter_add_ids(&filter.ids, *words))
		return NULL;
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&filter, &query, self->pool);
	query.recent = true;
	query.with_steps = steps;
	message_set(&query, with_plan, !steps);
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) jobs = query_jobs(self->link, &query, self->pool, &error);
	if (!jobs) {
		say_bare_failure(doing, error);
		return NULL;
	}
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
	row at = record_row(self);
	for (size_t i = 0; i < jobs->len; i++) {
		id_list_trim(&filter.ids, jobs->pdata[i], self->pool);
		at.job = jobs->pdata[i];
		if (steps)
			add_step_rows(jobs->pdata[i], &filter.ids, at, rows);
		else if (id_list_has(&filter.ids, at.job, NULL))
			g_array_append_val(rows, at);
	}
	if (query.n_array_parts && !steps && !rows->len) {
		record_say(self, "Job %s not found", *words);
		return NULL;
	}
	if (query.n_jobs && !(steps ? jobs->len : rows->len)) {
		say_unknown_job(doing, query.jobs[0]);
		return NULL;
	}
	return g_steal_pointer(&rows);
}

bool show_jobs(scontrol *self, char **words)
{
	g_autoptr(GArray) rows = find_rows(self, words, false);
	if (!rows)
		return false;
	if (!rows->len && !self->json)
		record_say(self, "No jobs in the system");
	record_print_rows(self, &job_form, job_record, rows);
	return true;
}

bool show_completing(scontrol *self, char **words)
{
	g_autoptr(GArray) rows = find_rows(self, words, false);
	g_autoptr(layout) line = layout_from_template(
		job_fields, "JobId={JobID} EndTime={EndTime} Nodes(COMPLETING)={NodeList}");
	for (size_t i = 0; rows && i < rows->len; i++) {
		const row *at = &g_array_index(rows, row, i);
		if (at->job->state == JOB_COMPLETING)
			output_row(line, at);
	}
	return rows;
}

bool show_steps(scontrol *self, char **words)
{
	g_autoptr(GArray) rows = find_rows(self, words, true);
	if (!rows)
		return false;
	if (!rows->len && *words)
		record_say(self, "Job step %s not found", *words);
	else if (!rows->len && !self->json)
		record_say(self, "No job steps in the system");
	record_print_rows(self, &step_form, step_record, rows);
	return rows->len || !*words;
}
