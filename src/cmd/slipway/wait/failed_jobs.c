#include "cmd/slipway/wait/failed_jobs.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "base/task_set.h"
#include "cmd/common/fields/common.h"
#include "cmd/common/listing/ids.h"
#include "cmd/common/listing/query.h"
#include "cmd/common/listing/target.h"
#include "core/states.h"

#define MOST_TOLD 10

typedef struct {
	const display *out;
	id_list whole, first; /* all that there are, and those to ask about */
	uint64_t told;        /* jobs */
} roll;

static char *cause_of(const JobRecord *job)
{
	int status = job->wait_status;
	if (job->state == JOB_PENDING && job->dependency && job->priority)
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
	static const cell_style style = { "", "Unknown" };
	roll *self = context;
	if (!id_list_has(&self->first, job, NULL) || job->state == JOB_COMPLETED)
		return;
	self->told += trim_and_count(&self->whole, job, page);
	g_autofree char *cause = cause_of(job);
	display_say(self->out, "  %s (%s) %s%s", common_id(&(row){ &style, page, 0, job }).text,
		    job->spec->name, job_state_name(job->state), cause);
}

/* Each task is asked for alone, since a range would bring all that lie within it. */
static void add_first(roll *self, const Target *target, arena *pool)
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
	roll self = { out, { .leaders_alone = true }, { .leaders_alone = true } };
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

void culprits_name_failures(const display *out, client *link, const Progress *news)
{
	if (!news->n_failures)
		return;
	display_say(out, "%" PRIu64 " %s failed:", news->failed,
		    news->failed == 1 ? "job" : "jobs");
	name(out, link, news->failures, news->n_failures, news->failed);
}

void culprits_name_stuck(const display *out, client *link, const Progress *news)
{
	if (!news->n_stuck)
		return;
	display_say(out, "%" PRIu64 " %s never start, unless released or changed:", news->pending,
		    news->pending == 1 ? "job can" : "jobs can");
	name(out, link, news->stuck, news->n_stuck, news->pending);
}

typedef struct {
	id_list ids;
	int64_t before_us;
	uint64_t count;
} cancelled_jobs;

static void count_cancelled(JobRecord *job, arena *page, void *context)
{
	cancelled_jobs *self = context;
	if (job->state == JOB_CANCELLED && job->end_us < self->before_us &&
	    id_list_has(&self->ids, job, NULL))
		self->count += trim_and_count(&self->ids, job, page);
}

bool culprits_were_all_cancelled(client *link, const Progress *news, int64_t before_us)
{
	if (!news->n_failures)
		return !news->failed;
	g_autoptr(arena) pool = arena_new();
	cancelled_jobs found = { { .leaders_alone = true }, before_us };
	for (size_t i = 0; i < news->n_failures; i++)
		id_list_add(&found.ids, news->failures[i]);
	JobQuery query = JOB_QUERY__INIT;
	id_list_narrow(&found.ids, &query, pool);
	query_each_job(link, &query, count_cancelled, &found, NULL);
	id_list_clear(&found.ids);
	return found.count >= news->failed;
}
