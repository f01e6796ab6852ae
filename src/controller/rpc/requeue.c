/* Running a batch job again: one that runs, or one that ended within MinJobAge. */
#include "base/clock.h"
#include "controller/access.h"
#include "controller/commit.h"
#include "controller/records.h"
#include "controller/restore.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"
#include "controller/script_cache.h"
#include "controller/store_lookup.h"
#include "core/assoc/accounts.h"
#include "core/job/array.h"
#include "core/restore.h"

/* Or a job from before the limits were set could run outside them for ever. */
static const assoc_qos *check_association(const target_job *what, const JobSpec *spec,
					  GError **error)
{
	job_request request = records_job_request(spec);
	return accounts_resolve(target_core(what), &request, what->from->role != ROLE_OWNER, error);
}

static bool requeue_live(target_job *what, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	FOR_COMPONENTS (each, what->job) {
		if (!check_association(what, records_job(what->from->controller, each, pool)->spec,
				       error))
			return false;
	}
	return core_requeue(target_core(what), what->job, what->request->requeue_jobs->hold, error);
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

static void load_next_attempt(controller *self, const JobRecord *ended, bool hold)
{
	store_put_job(turn_batch(self), ended, JOB_ROW_SUPERSEDED);
	JobPrivate internal = JOB_PRIVATE__INIT;
	internal.request_id = ended->internal->request_id;
	internal.script_hash = ended->internal->script_hash;
	internal.environment_hash = ended->internal->environment_hash;
	internal.singleton = ended->internal->singleton;
	JobRecord next = JOB_RECORD__INIT;
	next.id = ended->id;
	next.attempt = ended->attempt + 1;
	next.spec = ended->spec;
	next.uid = ended->uid;
	next.gid = ended->gid;
	next.cluster = ended->cluster;
	next.partition = ended->partition;
	next.priority = !hold;
	next.reason = hold ? REASON_HELD_REQUEUED : REASON_NONE;
	next.requeue = true;
	next.time_limit_s = ended->time_limit_s;
	next.nodes = ended->nodes;
	next.cpus = ended->cpus;
	next.nodelist = "";
	next.has_memory_mb = ended->has_memory_mb;
	next.memory_mb = ended->memory_mb;
	next.memory_per_cpu = ended->memory_per_cpu;
	next.het_leader = ended->het_leader;
	next.het_offset = ended->het_offset;
	next.array = ended->array;
	next.internal = &internal;
	restore_job(self->core, &next);
}

static bool check_limits(const target_job *what, JobRecord *const *ended, GError **error)
{
	const ArrayPart *part = ended[0]->array;
	g_auto(task_set) tasks = { 0 };
	if (part && part->tasks)
		task_set_parse(&tasks, part->tasks, NULL);
	for (uint32_t i = 0; i < MAX(ended[0]->het_size, 1); i++) {
		const assoc_qos *billed = check_association(what, ended[i]->spec, error);
		if (!billed || !quota_admit_count(target_core(what), billed, NULL,
						  MAX(tasks.count, i + 1), error))
			return false;
	}
	return true;
}

/* `ended` is a leader, with its other components behind it. */
static bool revive(const target_job *what, JobRecord *const *ended, GError **error)
{
	const store_lookup *asked = what->context;
	controller *self = what->from->controller;
	const JobRecord *leader = ended[0];
	if (!access_check_job(what->from, leader->id, leader->uid, error))
		return false;
	if (leader->internal->owner != OWNER_SCRIPT)
		return fail(error, ERROR_DISABLED, "only a batch job can be requeued");
	if (!leader->requeue)
		return fail(error, ERROR_DISABLED, "job %u was submitted with --no-requeue",
			    leader->id);
	if (!check_limits(what, ended, error))
		return false;
	uint32_t family = leader->array ? leader->array->job : leader->id;
	if (!core_find_array(self->core, family)) {
		if (!script_cache_restore(self, family, leader->internal))
			return fail(error, ERROR_JOB_DONE,
				    "job %u has ended, and its script is no longer kept",
				    leader->id);
		const ArrayRecord *stored =
			g_hash_table_lookup(asked->arrays, GUINT_TO_POINTER(family));
		job_array *array = stored ? records_read_array(stored) : NULL;
		if (array)
			core_restore_array(self->core, array);
	}
	for (uint32_t i = 0; i < MAX(leader->het_size, 1); i++)
		load_next_attempt(self, ended[i], what->request->requeue_jobs->hold);
	job *revived = core_find_job(self->core, leader->id, error);
	if (revived)
		core_revive(self->core, revived);
	return revived != NULL;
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
		if (!revive(what, each, error))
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
	for (guint i = 0; i < asked->jobs->len; i++) {
		const JobRecord *record = asked->jobs->pdata[i];
		asked->again |= !job_state_is_final(record->state) &&
				!core_find_job(state, record->id, NULL);
	}
	const RequeueJobs *request = asked->request->requeue_jobs;
	if (!asked->again)
		targets_answer(&(target_job){ asked->from, asked->request, asked },
			       request->targets, request->n_targets, requeue_target);
	return true;
}

bool requeue_jobs(peer *from, Message *request, GError **error)
{
	static const store_lookup_steps steps = { look_up, answer };
	store_lookup_start(from, request, &steps)->since_us =
		clock_now_us() - from->controller->config->min_job_age_s * SECOND_US;
	return true;
}
