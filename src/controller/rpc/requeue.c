/* Running a batch job again: one that runs, or one that ended within MinJobAge. */
#include "controller/access.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"
#include "controller/store_lookup.h"
#include "core/job/array.h"
#include "core/restore.h"

static bool check(const target_job *what, const job *target, GError **error)
{
	return core_check_requeue(target_core(what), target, what->from->role == ROLE_OWNER, error);
}

static bool requeue_live(target_job *what, GError **error)
{
	if (!check(what, what->job, error))
		return false;
	core_requeue(target_core(what), what->job, what->request->requeue_jobs->hold);
	return true;
}

static bool is_meant(const target_job *what, const JobRecord *record)
{
	const ArrayPart *part = record->array;
	if (!part || part->job != what->target->job)
		return record->id == what->target->job && !what->tasks;
	if (!what->tasks)
		return true;
	/* Tasks that were cancelled before they started come back together, or not at all. */
	g_auto(task_set) own = { 0 };
	if (part->has_task)
		task_set_append(&own, part->task);
	else
		task_set_parse(&own, part->tasks, NULL);
	task_set_remove_all(&own, what->tasks);
	return own.count == 0;
}

/* Brings back what left with the job: its files, and its array if that has ended too. */
static bool restore_family(const target_job *what, const JobRecord *record, job *ended,
			   GError **error)
{
	const store_lookup *asked = what->context;
	controller *self = what->from->controller;
	uint32_t family = record->array ? record->array->job : record->id;
	if (ended->array)
		return true;
	if (!script_cache_restore(self, family, ended->files))
		return fail(error, ERROR_JOB_DONE,
			    "job %u has ended, and its script is no longer kept", ended->id);
	const ArrayRecord *stored = g_hash_table_lookup(asked->arrays, GUINT_TO_POINTER(family));
	ended->array = stored ? records_read_array(stored) : NULL;
	if (ended->array)
		core_restore_array(self->core, ended->array);
	return true;
}

/* `records` is a leader's, with those of its other components behind it. */
static bool requeue_ended(const target_job *what, JobRecord *const *records, GError **error)
{
	controller *self = what->from->controller;
	job *ended = restore_ended_job(self->core, records);
	bool may = access_check_job(what->from, ended->id, ended->uid, error) &&
		   check(what, ended, error) && restore_family(what, records[0], ended, error);
	for (uint32_t i = 0; may && i < MAX(ended->het_size, 1); i++)
		store_put_job(turn_batch(self), records[i], JOB_ROW_SUPERSEDED);
	if (may)
		core_requeue(self->core, ended, what->request->requeue_jobs->hold);
	job_free_components(ended);
	return may;
}

static bool requeue_target(target_job *what, GError **error)
{
	const GPtrArray *records = ((const store_lookup *)what->context)->jobs;
	g_autoptr(GError) why = NULL;
	bool any = targets_act_on_one(what, requeue_live, &why);
	for (guint i = 0; i < records->len; i++) {
		JobRecord *const *each = (JobRecord *const *)&records->pdata[i];
		if ((*each)->het_offset || i + (*each)->het_size > records->len ||
		    !is_meant(what, *each) || core_find_job(target_core(what), (*each)->id, NULL))
			continue;
		if (!requeue_ended(what, each, error))
			return false;
		any = true;
	}
	return any || fail(error, (error_code)why->code, "%s", why->message);
}

static bool look_up(store_lookup *asked, store *source, GError **error)
{
	const RequeueJobs *request = asked->request->requeue_jobs;
	JobQuery query = JOB_QUERY__INIT;
	query.jobs = arena_array(asked->pool, uint32_t, request->n_targets);
	query.array_parts = arena_array(asked->pool, Target *, request->n_targets);
	for (size_t i = 0; i < request->n_targets; i++) {
		if (request->targets[i]->array_tasks)
			query.array_parts[query.n_array_parts++] = request->targets[i];
		else
			query.jobs[query.n_jobs++] = request->targets[i]->job;
	}
	query.ended_after_us = asked->since_us;
	return !request->n_targets ||
	       store_lookup_read_rows(asked, source, store_find_jobs(source, &query, error), error);
}

static bool answer(store_lookup *asked, GError **error)
{
	const core *state = asked->from->controller->core;
	/* A job may have ended since the store was read. */
	FOR_POINTERS (const JobRecord *, record, asked->jobs)
		asked->again |= !job_state_is_final(record->state) &&
				!core_find_job(state, record->id, NULL);
	return asked->again ||
	       targets_answer(&(target_job){ asked->from, asked->request, asked },
			      TARGETS_OF(asked->request->requeue_jobs), requeue_target, error);
}

bool requeue_jobs(peer *from, Message *request, GError **error)
{
	static const store_lookup_steps steps = { look_up, answer };
	store_lookup_start(from, request, &steps)->since_us =
		clock_now_us() - from->controller->config->min_job_age_s * SECOND_US;
	return true;
}
