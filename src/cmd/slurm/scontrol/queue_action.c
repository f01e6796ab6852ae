/* top, wait_job */
#include <unistd.h>

#include "cmd/slurm/scontrol/scontrol.h"
#include "core/states.h"
#include "spec/update.h"

#define READY_POLL_US 100000

static bool refuse_top(error_code code, const Target *target)
{
	g_autofree char *id = target_format(target);
	say_bare("%s for job %s", error_slurm_text(code), id);
	return false;
}

static const JobRecord *find_named(const GPtrArray *jobs, const Target *target)
{
	id_list one = { 0 };
	id_list_add(&one, target);
	const JobRecord *found = NULL;
	FOR_POINTERS (const JobRecord *, job, jobs) {
		if (id_list_has(&one, job, NULL) && (!found || found->state != JOB_PENDING))
			found = job;
	}
	id_list_clear(&one);
	return found;
}

static bool is_same_name(const char *a, const char *b)
{
	return !g_ascii_strcasecmp(a ? a : "", b ? b : "");
}

static bool shares_line(const JobRecord *a, const JobRecord *b)
{
	return a->uid == b->uid && !strcmp(a->partition, b->partition) &&
	       is_same_name(a->spec->account, b->spec->account) &&
	       is_same_name(a->spec->qos, b->spec->qos);
}

/* A fixed priority takes no notice of the nice value. */
static bool put_first(scontrol *self, const GPtrArray *jobs, const JobRecord *job, Target *target)
{
	int64_t best = 0;
	FOR_POINTERS (const JobRecord *, other, jobs) {
		if (other != job && other->state == JOB_PENDING && shares_line(job, other))
			best = MAX(best, other->priority);
	}
	if (job->priority > best)
		return true;
	UpdateJob *request = update_new(self->pool);
	request->targets = &target;
	request->n_targets = 1;
	int64_t nice = job->spec->nice - (best + 1 - job->priority);
	if (job->spec->priority)
		*(uint32_t *)update_add(request, "priority") = (uint32_t)MIN(best + 1, UINT32_MAX);
	else
		*(int32_t *)update_add(request, "nice") = (int32_t)MAX(nice, -JOB_MAX_NICE);
	return act_on_jobs(self, MESSAGE(UPDATE_JOB, update_job, request));
}

static bool move_to_top(scontrol *self, Target *target)
{
	JobQuery query = { MESSAGE_OF(job_query), .ended_after_us = INT64_MAX };
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) jobs = query_jobs(self->link, &query, pool, &error);
	if (!jobs)
		return say_bare_failure("slurm_load_jobs error", error);
	const JobRecord *job = find_named(jobs, target);
	if (!job)
		return refuse_top(ERROR_JOB_ID, target);
	if (job->state != JOB_PENDING)
		return refuse_top(ERROR_JOB_NOT_PENDING, target);
	return job_reason_is_hold(job->reason) ? refuse_top(ERROR_JOB_HELD, target)
					       : put_first(self, jobs, job, target);
}

/* The last goes first, so that they end up in the order of the list. */
bool top_jobs(scontrol *self, char **words)
{
	g_auto(job_filter) named = { 0 };
	if (!add_job_ids(&named.ids, *words))
		return false;
	GArray *targets = named.ids.targets;
	bool succeeded = true;
	for (guint i = targets->len; i-- > 0;)
		succeeded &= move_to_top(self, &g_array_index(targets, Target, i));
	return succeeded;
}

bool wait_for_job(scontrol *self, char **words)
{
	Target target;
	if (!target_parse(*words, &target) || target.has_step || target.array_tasks)
		return refuse("give a job's number, as in $SLURM_JOB_ID", "Invalid job_id %s",
			      *words);
	JobQuery query = { MESSAGE_OF(job_query), .jobs = &target.job, .n_jobs = 1, .recent = true,
			   PRESENT(raw_ids, true) };
	for (;; usleep(READY_POLL_US)) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		g_autoptr(GPtrArray) jobs = query_jobs(self->link, &query, pool, &error);
		if (!jobs)
			return say_bare_failure("slurm_load_jobs error", error);
		const JobRecord *job = jobs->len ? jobs->pdata[0] : NULL;
		bool runs = job && (job->state == JOB_RUNNING || job->state == JOB_SUSPENDED);
		if (!job)
			report_info("Problem running job %u", target.job);
		else if (!runs)
			report_info("Job %u no longer running", target.job);
		else if (job->reason == REASON_PROLOG)
			continue;
		else if (!self->quiet)
			report_info("Nodes are ready for job %u", target.job);
		return runs;
	}
}
