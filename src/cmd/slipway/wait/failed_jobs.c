/* Names the jobs that have failed or are stuck: the first few with the cause, the rest by id. */
#include <sys/wait.h>

#include "base/task_set.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/output.h"
#include "cmd/slipway/wait/progress.h"
#include "core/states.h"
#include "format/common.h"

#define MOST_TOLD 10

typedef struct {
	const display *out;
	id_list whole, first; /* all that there are, and those to ask about */
	uint64_t told;        /* jobs */
} job_listing;

static char *cause_of(const JobRecord *job)
{
	int status = job->wait_status;
	if (job->state == JOB_PENDING && job->dependency && !job_reason_is_hold(job->reason))
		return g_strdup_printf(" (%s): %s", job_reason_name(job->reason), job->dependency);
	if (job->state == JOB_PENDING)
		return g_strdup_printf(" (%s)", job_reason_name(job->reason));
	if (job->explanation)
		return g_strconcat(": ", job->explanation, NULL);
	if (job->state != JOB_FAILED)
		return g_strdup("");
	return WIFSIGNALED(status) ? g_strdup_printf(": signal %d", WTERMSIG(status))
				   : g_strdup_printf(": exit code %d", WEXITSTATUS(status));
}

/* Leaves a record of several tasks with those that the list has. Returns how many jobs it is. */
static uint64_t trim_and_count(const id_list *ids, JobRecord *job, arena *page)
{
	id_list_trim(ids, job, page);
	g_auto(task_set) tasks = { 0 };
	if (job->array && job->array->tasks)
		task_set_parse(&tasks, job->array->tasks, NULL);
	return MAX(tasks.count, 1);
}

static void tell(JobRecord *job, arena *page, void *context)
{
	const cell_style style = output_style("", "Unknown", false);
	job_listing *self = context;
	if (!id_list_has(&self->first, job, NULL) || job->state == JOB_COMPLETED)
		return;
	self->told += trim_and_count(&self->whole, job, page);
	g_autofree char *cause = cause_of(job);
	display_say(self->out, "  %s (%s) %s%s", common_id(&(row){ &style, page, 0, job }).text,
		    job->spec->name, job_state_name(job->state), cause);
}

/* Each task is asked for alone, since a range would bring all that lie within it. */
static void add_first(job_listing *self, const Target *target, arena *pool)
{
	g_auto(task_set) tasks = { 0 };
	if (!target->array_tasks || !task_set_parse(&tasks, target->array_tasks, NULL)) {
		id_list_add(&self->first, target);
		return;
	}
	for (int task = -1; (!self->first.targets || self->first.targets->len < MOST_TOLD) &&
			    (task = task_set_next(&tasks, (uint32_t)task + 1)) >= 0;) {
		Target one = *target;
		one.array_tasks = arena_adopt(pool, g_strdup_printf("%d", task));
		id_list_add(&self->first, &one);
	}
}

static uint64_t count_jobs(const Target *target)
{
	g_auto(task_set) tasks = { 0 };
	return target->array_tasks && task_set_parse(&tasks, target->array_tasks, NULL)
		       ? tasks.count
		       : 1;
}

static void list_all(const display *out, Target *const *targets, size_t count, uint64_t jobs)
{
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *id = target_format(targets[i]);
		g_string_append_printf(list, "%s%s", i ? "," : "", id);
		jobs -= count_jobs(targets[i]);
	}
	if (jobs)
		g_string_append_printf(list, " and %" PRIu64 " more", jobs);
	display_say(out, "  all of them: %s", list->str);
}

static void name(const display *out, client *link, Target *const *targets, size_t count,
		 uint64_t jobs)
{
	g_autoptr(arena) pool = arena_new();
	job_listing self = { out, { .leaders_alone = true }, { .leaders_alone = true } };
	for (size_t i = 0; i < count; i++) {
		id_list_add(&self.whole, targets[i]);
		if (!self.first.targets || self.first.targets->len < MOST_TOLD)
			add_first(&self, targets[i], pool);
	}
	JobQuery query = JOB_QUERY__INIT;
	id_list_narrow(&self.first, &query, pool);
	/* Without an answer, the ids have to do. */
	query_each_job(link, &query, tell, &self, NULL);
	if (self.told < jobs)
		list_all(out, targets, count, jobs);
	id_list_clear(&self.whole);
	id_list_clear(&self.first);
}

void failed_jobs_name(const display *out, client *link, const Progress *progress)
{
	if (!progress->n_failures)
		return;
	display_say(out, "%" PRIu64 " %s failed:", progress->failed,
		    progress->failed == 1 ? "job" : "jobs");
	name(out, link, progress->failures, progress->n_failures, progress->failed);
}

void failed_jobs_name_stuck(const display *out, client *link, const Progress *progress)
{
	if (!progress->n_stuck)
		return;
	display_say(out,
		    "%" PRIu64 " %s never start, unless released or changed:", progress->pending,
		    progress->pending == 1 ? "job can" : "jobs can");
	name(out, link, progress->stuck, progress->n_stuck, progress->pending);
}

typedef struct {
	Progress *progress;
	GHashTable *named; /* its failures, by id */
	uint32_t last_named;
	int64_t since_us, before_us;
	arena *pool;
} cancelled_jobs;

/* A failure that is left with no job gets the id 0. Returns how many jobs it has lost. */
static uint64_t strike_out(Target *failure, const JobRecord *job, arena *pool)
{
	if (!failure->array_tasks || !job->array) {
		failure->job = 0;
		return 1;
	}
	g_auto(task_set) failed = { 0 };
	g_auto(task_set) own = { 0 };
	task_set_parse(&failed, failure->array_tasks, NULL);
	if (job->array->tasks)
		task_set_parse(&own, job->array->tasks, NULL);
	else
		task_set_append(&own, job->array->task);
	g_auto(task_set) rest = task_set_without(&failed, &own);
	if (rest.count)
		failure->array_tasks = arena_adopt(pool, task_set_format_short(&rest));
	else
		failure->job = 0;
	return failed.count - rest.count;
}

/* Of the failures beyond those that are named, only the count is known. */
static void drop_if_cancelled(JobRecord *job, arena *page, void *context)
{
	cancelled_jobs *self = context;
	if (job->state != JOB_CANCELLED || job->end_us >= self->before_us)
		return;
	uint32_t id = job->array ? job->array->job : job->id;
	Target *failure = g_hash_table_lookup(self->named, GUINT_TO_POINTER(id));
	uint64_t count = 0;
	if (failure && failure->job)
		count = strike_out(failure, job, self->pool);
	else if (id > self->last_named && job->end_us >= self->since_us)
		count = trim_and_count(&(id_list){ 0 }, job, page);
	self->progress->failed -= MIN(count, self->progress->failed);
}

Progress *failed_jobs_without_cancelled(client *link, const Progress *progress, int64_t since_us,
					int64_t before_us, arena *pool)
{
	Progress *rest = message_copy(pool, progress);
	if (!rest->n_failures)
		return rest;
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	FOR_REPEATED (Target *, each, rest, failures) {
		g_hash_table_insert(named, GUINT_TO_POINTER(each->job), each);
		g_array_append_val(ids, each->job);
	}
	cancelled_jobs found = { rest,     named,     rest->failures[rest->n_failures - 1]->job,
				 since_us, before_us, pool };
	JobQuery query = { MESSAGE_OF(job_query), .jobs = (uint32_t *)(void *)ids->data,
			   .n_jobs = rest->n_failures < FOLLOW_MAX_NAMED ? ids->len : 0 };
	query_each_job(link, &query, drop_if_cancelled, &found, NULL);
	size_t kept = 0;
	for (size_t i = 0; i < rest->n_failures; i++) {
		if (rest->failures[i]->job)
			rest->failures[kept++] = rest->failures[i];
	}
	rest->n_failures = kept;
	return rest;
}
