/* slipway why: what a job waits for, or why it ended. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/common/accounts/ask.h"
#include "cmd/common/fields/common.h"
#include "cmd/common/listing/ids.h"
#include "cmd/common/listing/target.h"
#include "cmd/slipway/why/explain.h"
#include "core/states.h"

/* Of an array's tasks that have started, so many in each state are told in full. */
#define MOST_ALIKE 3

typedef struct {
	bool json;
	const char *clusters;
	char **operands;
	json_listing listing;
} settings;

static const flag flags[] = {
	{ "json", 0, NULL, flag_set_true, offsetof(settings, json), "print JSON" },
	{ "clusters", 'M', "LIST", flag_set_text, offsetof(settings, clusters),
	  "these clusters, or all", "SLURM_CLUSTERS" },
	{ NULL },
};

static const flag_table options = { " JOB...", "Say what a job waits for, or why it ended.",
				    flags };

typedef struct {
	id_list ids;
	arena *pool;
	GPtrArray *told;
	uint64_t seen[JOB_STATE_COUNT];
	bool tells_all;
} job_search;

static void keep(JobRecord *job, arena *page, void *context)
{
	job_search *self = context;
	if (job->state >= JOB_STATE_COUNT || !id_list_has(&self->ids, job, NULL))
		return;
	id_list_trim(&self->ids, job, page);
	bool is_task = job->array && job->array->has_task;
	if (!is_task || ++self->seen[job->state] <= MOST_ALIKE || self->tells_all)
		g_ptr_array_add(self->told, message_copy(self->pool, job));
}

static void print_explanation(settings *self, const row *at, const GPtrArray *lines)
{
	const JobRecord *job = at->job;
	if (self->json) {
		json_t *sentences = json_array();
		for (guint i = 0; i < lines->len; i++)
			json_array_append_new(sentences, json_text(lines->pdata[i]));
		json_listing_add(&self->listing,
				 json_pack("{ss so ss ss so}", "job", common_id(at).text, "name",
					   json_text(job->spec->name), "state",
					   job_state_name(job->state), "reason",
					   job_reason_name(job->reason), "why", sentences));
		return;
	}
	g_autoptr(GString) out = g_string_new(NULL);
	g_string_append_printf(out, "Job %s (", common_id(at).text);
	text_append_printable(out, job->spec->name);
	g_string_append_printf(out, ") is %s", job_state_name(job->state));
	if (job->state == JOB_PENDING)
		g_string_append_printf(out, " (%s)", job_reason_name(job->reason));
	g_string_append_c(out, '.');
	for (guint i = 0; i < lines->len; i++) {
		g_string_append(out, "\n  ");
		text_append_printable(out, lines->pdata[i]);
	}
	puts(out->str);
}

static bool tell(settings *self, client *link, JobRecord *job, arena *pool)
{
	static const cell_style style = { "", "Unknown" };
	const char *of_scheduler = NULL;
	if (job->state == JOB_PENDING) {
		SchedulerQuery query = SCHEDULER_QUERY__INIT;
		query.topic = SCHEDULER_QUERY__TOPIC__EXPLANATION;
		query.n_jobs = 1;
		query.jobs = &job->id;
		const SchedulerReport *report = ask_scheduler(link, &query, pool);
		if (!report)
			return false;
		of_scheduler = report->explanation;
	}
	job_sort_steps(job);
	row at = { &style, pool, clock_now_us(), job };
	g_autoptr(GPtrArray) lines = explain_job(&at, of_scheduler);
	print_explanation(self, &at, lines);
	return true;
}

static bool inquire(settings *self, client *link, const char *id)
{
	Target target;
	if (!target_parse(id, &target))
		return refuse(TARGET_FORMS, "'%s' is not a job id", id);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) told = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	job_search found = { .pool = pool, .told = told, .tells_all = self->json };
	id_list_add(&found.ids, &target);
	id_list_drop_steps(&found.ids);
	JobQuery query = JOB_QUERY__INIT;
	query.with_steps = true;
	message_set(&query, with_plan, true);
	id_list_narrow(&found.ids, &query, pool);
	bool complete = query_each_job(link, &query, keep, &found, &error);
	id_list_clear(&found.ids);
	if (!complete)
		report_failure(NULL, error);
	else if (!told->len)
		return refuse("squeue and sacct list the jobs; PurgeJobAfter removes old ones",
			      "there is no job %s in the queue or the history", id);
	for (guint i = 0; complete && i < told->len; i++)
		complete = tell(self, link, told->pdata[i], pool);
	for (uint32_t state = 0; !self->json && state < JOB_STATE_COUNT; state++) {
		if (found.seen[state] > MOST_ALIKE)
			printf("%" G_GUINT64_FORMAT " more of its tasks are %s.\n",
			       found.seen[state] - MOST_ALIKE, job_state_name(state));
	}
	return complete;
}

static bool inquire_all(client *link, void *context)
{
	settings *self = context;
	bool all_found = true;
	for (char **id = self->operands; *id; id++)
		all_found &= inquire(self, link, *id);
	return all_found;
}

int why_main(int argc, char **argv)
{
	settings self = { .listing = { "jobs" } };
	int status = 0;
	if (!flags_parse(&options, argc, argv, &self, &self.operands, &status))
		return status;
	if (!*self.operands)
		return !refuse("as in: slipway why 45", "give a job id");
	bool all_found = query_each_cluster(self.clusters, !self.json, inquire_all, &self);
	if (self.json && self.listing.count)
		json_listing_end(&self.listing, NULL);
	return !all_found;
}
