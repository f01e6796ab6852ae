/* slipway why: what a job waits for, or why it ended. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/duration.h"
#include "base/text.h"
#include "base/user.h"
#include "cmd/command.h"
#include "cmd/common/accounts/ask.h"
#include "cmd/common/listing/listing.h"
#include "core/states.h"
#include "format/common.h"
#include "format/field.h"

/* What a job's record says of why it waits, runs or has ended, in plain sentences. */

typedef struct {
	const row *at;
	const JobRecord *job;
	const char *id; /* as a command takes it */
	const char *of_scheduler;
	GPtrArray *lines;
} explainer;

static void say(explainer *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void say(explainer *self, const char *format, ...)
{
	g_ptr_array_add(self->lines, FORMATTED(format));
}

static const char *span(const explainer *self, int64_t seconds)
{
	return arena_adopt(self->at->pool, duration_format_short(MAX(seconds, 0)));
}

static const char *moment(const explainer *self, int64_t when_us)
{
	return arena_adopt(self->at->pool, clock_format(when_us));
}

static const char *text_of(const char *text)
{
	return text ? text : "";
}

static void tell_dependency(explainer *self)
{
	static const struct {
		const char *kind, *condition;
	} kinds[] = {
		{ "after", "start" },          { "afterany", "end" },
		{ "afterburstbuffer", "end" }, { "afterok", "succeed" },
		{ "afternotok", "fail" },      { "aftercorr", "succeed, task by task" },
	};
	const char *left = text_of(self->job->dependency);
	say(self, "It waits for %s of its dependencies: %s", strchr(left, '?') ? "any" : "each",
	    left);
	g_auto(GStrv) terms = g_strsplit_set(left, ",?", -1);
	for (char **term = terms; *term; term++) {
		g_auto(GStrv) parts = g_strsplit_set(*term, ":(", -1);
		if (parts[0] && !strcmp(parts[0], "singleton"))
			say(self, "Earlier jobs with the name '%s' have to end first.",
			    self->job->spec->name);
		for (size_t i = 0; parts[0] && parts[1] && i < G_N_ELEMENTS(kinds); i++) {
			if (strcmp(parts[0], kinds[i].kind))
				continue;
			char *delay = strchr(parts[1], '+');
			int length = (int)strcspn(parts[1], "+");
			if (strstr(*term, "(failed)"))
				say(self, "Job %.*s had to %s, and did not.", length, parts[1],
				    kinds[i].condition);
			else if (delay)
				say(self, "Job %.*s has to %s, and %s minute(s) to pass.", length,
				    parts[1], kinds[i].condition, delay + 1);
			else
				say(self, "Job %s has to %s.", parts[1], kinds[i].condition);
		}
	}
	if (self->job->reason == REASON_DEPENDENCY_NEVER)
		say(self,
		    "That can never be met. Cancel it, or free it with 'scontrol update JobId=%s "
		    "Dependency='.",
		    self->id);
}

static void tell_queue(explainer *self)
{
	const JobRecord *job = self->job;
	g_auto(GStrv) lines = g_strsplit(text_of(self->of_scheduler), "\n", -1);
	for (char **line = lines; *line; line++) {
		if (**line)
			say(self, "%s", *line);
	}
	if (job->has_planned_start_us)
		say(self, "If every job uses its whole time limit, it starts at %s (in %s) on %s.",
		    moment(self, job->planned_start_us),
		    span(self, (job->planned_start_us - self->at->now_us) / SECOND_US),
		    text_of(job->planned_nodelist));
	else if (job->reason == REASON_RESOURCES || job->reason == REASON_PRIORITY)
		say(self, "Its start is not planned: a job before it has no time limit, or it is "
			  "too far back.");
}

static void tell_pending(explainer *self)
{
	const JobRecord *job = self->job;
	if (job->attempt && job->attempt == job->failed_launches)
		say(self, "It could not be launched %u time(s); the last time: %s.", job->attempt,
		    text_of(job->explanation));
	else if (job->attempt)
		say(self, "It was requeued %u time(s)%s%s.", job->attempt,
		    job->explanation ? ", last because " : "", text_of(job->explanation));
	if (job_reason_is_hold(job->reason))
		say(self, "It is held%s. 'scontrol release %s' lets it start.",
		    job->reason == REASON_HELD_USER ? " by its user" : "", self->id);
	else if (job->reason == REASON_DEPENDENCY || job->reason == REASON_DEPENDENCY_NEVER)
		tell_dependency(self);
	else if (job->reason == REASON_BEGIN_TIME)
		say(self, "It may not begin before %s (--begin), which is in %s.",
		    moment(self, job->spec->begin_us),
		    span(self, (job->spec->begin_us - self->at->now_us) / SECOND_US));
	else if (job->reason == REASON_ARRAY_TASK_LIMIT && job->array)
		say(self, "Its array has a limit of %u running task(s), and that many run.",
		    job->array->throttle);
	else
		tell_queue(self);
	if (job->spec->deadline_us)
		say(self, "It is dropped if it cannot end by its deadline, %s.",
		    moment(self, job->spec->deadline_us));
}

static void tell_running(explainer *self)
{
	const JobRecord *job = self->job;
	int64_t ran_s = row_elapsed_s(self->at);
	if (job->reason == REASON_PROLOG)
		say(self, "It has %s, and waits for the prolog to finish.", job->nodelist);
	else
		say(self, "It has been running on %s for %s, after a wait of %s.", job->nodelist,
		    span(self, ran_s), span(self, row_waited_s(self->at)));
	if (job->time_limit_s > 0)
		say(self, "It has %s left of its time limit.",
		    span(self, job->time_limit_s - ran_s));
}

static void tell_suspended(explainer *self)
{
	say(self, "It was suspended at %s. 'scontrol resume %s' lets it go on.",
	    moment(self, self->job->suspended_since_us), self->id);
}

static const char *describe_status(const explainer *self, int status)
{
	static const struct {
		int code;
		const char *meaning;
	} codes[] = { { 126, " (a command could not be run)" },
		      { 127, " (a command was not found)" } };
	if (WIFSIGNALED(status))
		return cell_printf(self->at, "was killed by signal %d (%s)", WTERMSIG(status),
				   strsignal(WTERMSIG(status)))
			.text;
	int code = WEXITSTATUS(status);
	const char *meaning = "";
	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		meaning = codes[i].code == code ? codes[i].meaning : meaning;
	if (code > 128 && code <= 128 + SIGSYS)
		meaning = cell_printf(self->at, " (in a shell: signal %d, %s)", code - 128,
				      strsignal(code - 128))
				  .text;
	return cell_printf(self->at, "ended with exit code %d%s", code, meaning).text;
}

static void tell_completed(explainer *self)
{
	say(self, "It finished with exit code 0 after %s.", span(self, row_elapsed_s(self->at)));
}

static void tell_failed(explainer *self)
{
	if (self->job->reason == REASON_LAUNCH_FAILURE)
		say(self, "It could not be started.");
	else
		say(self, "It %s after %s.", describe_status(self, self->job->wait_status),
		    span(self, row_elapsed_s(self->at)));
}

static void tell_cancelled(explainer *self)
{
	const JobRecord *job = self->job;
	say(self, "It was cancelled%s%s %s%s.", job->has_cancelled_by ? " by " : "",
	    job->has_cancelled_by ? user_name(job->cancelled_by) : "",
	    job->n_allocs ? "after " : "before it started",
	    job->n_allocs ? span(self, row_elapsed_s(self->at)) : "");
}

static void tell_timeout(explainer *self)
{
	const JobRecord *job = self->job;
	say(self, "It reached its time limit of %s, and was killed. Ask for more with --time.",
	    span(self, job->time_limit_s));
	if (job->spec->time_min_s > 0 && job->time_limit_s != job->spec->time_limit_s)
		say(self, "--time-min had let the scheduler lower that limit.");
	else if (!job->spec->time_limit_s)
		say(self, "It asked for no limit, so it had the default of partition %s.",
		    job->partition);
}

static void tell_out_of_memory(explainer *self)
{
	uint64_t most_kb = 0;
	for (size_t i = 0; i < self->job->n_steps; i++)
		most_kb = MAX(most_kb, self->job->steps[i]->usage->max_rss_kb);
	say(self,
	    "It ran out of memory: it had %" PRIu64 " MB, and a process was killed for going over "
	    "the limit. Ask for more with --mem.",
	    row_allocated(self->at).memory_mb);
	if (most_kb)
		say(self, "The most that one task was seen to use is %" PRIu64 " MB.",
		    most_kb / 1024);
}

static void tell_node_failure(explainer *self)
{
	say(self, "A node failed under it, after %s. That is no fault of the job's.",
	    span(self, row_elapsed_s(self->at)));
}

static void tell_requeued(explainer *self)
{
	say(self, "It was requeued, and will start again from the beginning.");
}

static void tell_deadline(explainer *self)
{
	say(self, "It could no longer have ended by its deadline, %s, so it never started.",
	    moment(self, self->job->spec->deadline_us));
}

static void (*const tellers[JOB_STATE_COUNT])(explainer *self) = {
	[JOB_PENDING] = tell_pending,     [JOB_RUNNING] = tell_running,
	[JOB_SUSPENDED] = tell_suspended, [JOB_COMPLETED] = tell_completed,
	[JOB_FAILED] = tell_failed,       [JOB_CANCELLED] = tell_cancelled,
	[JOB_TIMEOUT] = tell_timeout,     [JOB_NODE_FAIL] = tell_node_failure,
	[JOB_REQUEUED] = tell_requeued,   [JOB_OUT_OF_MEMORY] = tell_out_of_memory,
	[JOB_DEADLINE] = tell_deadline,
};

/* The first step that went wrong by itself is usually the cause of the rest. */
static void tell_steps(explainer *self)
{
	FOR_REPEATED (const StepRecord *, step, self->job, steps) {
		const char *ending = NULL;
		if (step->state == JOB_FAILED)
			ending = describe_status(self, step->wait_status);
		else if (step->state == JOB_OUT_OF_MEMORY)
			ending = "ran out of memory";
		if (!ending || step->id == STEP_BATCH)
			continue;
		say(self, "Its step %u (%s) %s, on %s.", step->id, step->name, ending,
		    step->nodelist);
		return;
	}
}

/* The row has the job with its steps. `of_scheduler` is what the scheduler says of a job in its
 * queue, or NULL. Gives lines that are not yet printable. */
static GPtrArray *explain_job(const row *at, const char *of_scheduler)
{
	const JobRecord *job = at->job;
	explainer self = { at, job, common_id(at).text, of_scheduler,
			   g_ptr_array_new_with_free_func(g_free) };
	uint32_t state = job_settled_state(job);
	if (state < JOB_STATE_COUNT && tellers[state])
		tellers[state](&self);
	if (job_state_is_final(state) && job->explanation)
		say(&self, "The cause: %s.", job->explanation);
	tell_steps(&self);
	if (job->state == JOB_COMPLETING)
		say(&self, "Its nodes are still ending its processes, or running the epilog.");
	for (size_t i = 0; i < job->spec->n_warnings; i++)
		say(&self, "A warning at submission: %s", job->spec->warnings[i]);
	return self.lines;
}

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
	const cell_style style = output_style("", "Unknown", false);
	const char *of_scheduler = NULL;
	if (job->state == JOB_PENDING) {
		SchedulerQuery query = { MESSAGE_OF(scheduler_query),
					 .topic = SCHEDULER_QUERY__TOPIC__EXPLANATION, .n_jobs = 1,
					 .jobs = &job->id };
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
	JobQuery query = { MESSAGE_OF(job_query), .with_steps = true, PRESENT(with_plan, true) };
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
	self.operands = flags_parse(&options, argv, &self, &status);
	if (!self.operands)
		return status;
	if (!*self.operands)
		return !refuse("as in: slipway why 45", "give a job id");
	bool all_found = query_each_cluster(self.clusters, !self.json, inquire_all, &self);
	if (self.json && self.listing.count)
		json_listing_end(&self.listing, NULL);
	return !all_found;
}
