/* scontrol update: the change is made to the job's spec, and the core then takes that as it would a
 * new job's. For each job, everything is checked before anything is changed. */
#include "base/duration.h"
#include "base/number.h"
#include "base/text.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"
#include "controller/store_lookup.h"
#include "core/job/array.h"
#include "spec/update.h"
#include "spec/validate.h"

static bool changes_limit(const UpdateJob *asked)
{
	return update_has(asked, "time_limit_s") || asked->has_time_limit_change_s;
}

static bool change_limit(const job *target, const UpdateJob *asked, int64_t *limit_s,
			 GError **error)
{
	if (asked->has_time_limit_change_s) {
		*limit_s = update_has(asked, "time_limit_s") ? *limit_s : job_time_limit_s(target);
		if (*limit_s < 0)
			return fail(error, ERROR_TIME_LIMIT, "job %u has no limit to change",
				    target->id);
		*limit_s += asked->time_limit_change_s;
		if (*limit_s <= 0)
			return fail(error, ERROR_TIME_LIMIT, "that would leave job %u no time",
				    target->id);
	}
	if (*limit_s <= 0 || *limit_s > DURATION_MAX_S)
		*limit_s = DURATION_UNLIMITED;
	return true;
}

/* What follows from the changes, given the rest of the specification. */
static void settle(JobSpec *spec, const JobSpec *former, const UpdateJob *asked, arena *pool)
{
	Shape *needs = spec->shape;
	if (asked->cpus && (needs->tasks > 1 || needs->min_nodes > 1))
		needs->tasks = (uint32_t)divide_up(asked->cpus, MAX(needs->cpus_per_task, 1));
	else if (asked->cpus)
		needs->cpus_per_task = asked->cpus;
	if (update_has(asked, "qos"))
		spec->qos_request = spec->qos && strchr(spec->qos, ',') ? spec->qos : NULL;
	if (update_has(asked, "dependency") && !spec->dependency)
		spec->dependency = "";
	if (update_has(asked, "priority") && spec->priority)
		spec->nice = 0;
	else
		spec->has_priority = (spec->priority = former->priority) != 0;
	if (!spec->batch || !(update_needs(asked) & UPDATE_SCRIPT))
		return;
	TaskSpec *batch = spec->batch = message_copy(pool, spec->batch);
	Streams *streams = batch->streams;
	batch->work_dir = update_has(asked, "work_dir") ? spec->work_dir : batch->work_dir;
	streams->output = streams->output ? streams->output : former->batch->streams->output;
	if (!g_strcmp0(streams->error, streams->output))
		streams->error = NULL;
}

static JobSpec *changed_spec(const controller *self, const UpdateJob *asked, const job *target,
			     arena *pool, GError **error)
{
	JobSpec former = *target->spec;
	former.begin_us = target->leader->begin_us;
	/* It stays in its partition, though another may have become the default. */
	if (!former.partition && !former.site_partition)
		former.partition = (char *)job_partition(target);
	JobSpec *spec = update_apply(asked, &former, pool);
	settle(spec, &former, asked, pool);
	nested_adapt(self, spec, pool);
	bool valid = (!changes_limit(asked) ||
		      change_limit(target, asked, &spec->time_limit_s, error)) &&
		     validate_spec(spec, error) && mail_check(self, spec, NULL, error);
	return valid ? spec : NULL;
}

static bool check_state(const job *target, const UpdateJob *asked, GError **error)
{
	unsigned needs = update_needs(asked);
	if (target->state != JOB_PENDING && target->state != JOB_RUNNING)
		return fail(error, ERROR_JOB_DONE, "job %u has ended", target->id);
	if (target->state != JOB_PENDING && needs & UPDATE_PENDING)
		return fail(error, ERROR_JOB_NOT_PENDING, "job %u has started", target->id);
	if (target->state == JOB_PENDING && asked->has_end_us)
		return fail(error, ERROR_JOB_NOT_RUNNING, "job %u has not started", target->id);
	if (update_has(asked, "array_throttle") && !target->array)
		return fail(error, ERROR_ARRAY, "job %u is not an array", target->id);
	return target->leader->owner == OWNER_SCRIPT || !(needs & UPDATE_SCRIPT) ||
	       fail(error, ERROR_DISABLED, "only a batch job's folder and files can be changed");
}

/* To a job that runs, what it has already is no change, and an end is a time limit. */
static UpdateJob *adapt_to_running(const JobRecord *now, const UpdateJob *given, arena *pool)
{
	UpdateJob *asked = message_copy(pool, given);
	asked->fields = arena_array(pool, char *, UPDATE_MAX_FIELDS);
	for (size_t i = 0; i < given->n_fields; i++)
		asked->fields[i] = given->fields[i];
	const JobSpec *changes = asked->changes;
	if (!g_strcmp0(changes->partition, now->partition))
		update_remove(asked, "partition");
	if (changes->qos && text_equal_any_case(changes->qos, now->spec->qos))
		update_remove(asked, "qos");
	if (changes->shape->min_nodes <= now->nodes && now->nodes <= changes->shape->max_nodes) {
		update_remove(asked, "shape.min_nodes");
		update_remove(asked, "shape.max_nodes");
	}
	int64_t paused_us = now->suspended_since_us ? clock_now_us() - now->suspended_since_us : 0;
	int64_t limit_s = asked->end_us / SECOND_US -
			  (now->start_us + now->suspended_us + paused_us) / SECOND_US;
	if (asked->has_end_us)
		*(int64_t *)update_add(asked, "time_limit_s") = MAX(limit_s, 1);
	return asked;
}

static bool update_record(target_job *what, GError **error)
{
	controller *self = what->from->controller;
	const UpdateJob *asked = what->request->update_job;
	g_autoptr(arena) pool = arena_new();
	if (what->job->state == JOB_RUNNING)
		asked = adapt_to_running(records_job(self, what->job, pool), asked, pool);
	if (!check_state(what->job, asked, error))
		return false;
	target_narrow(what);
	JobSpec **specs = arena_array(pool, JobSpec *, MAX(what->job->het_size, 1));
	job_update update = { what->job,
			      specs,
			      .resolves = update_needs(asked) & UPDATE_RESOLVES,
			      .sets_hold = update_has(asked, "priority"),
			      .hold = !asked->changes->priority,
			      .by_admin = what->from->role == ROLE_OWNER,
			      .history = what->context };
	for (const job *each = what->job; each; each = target_next(what, each)) {
		specs[update.count] = changed_spec(self, asked, each, pool, error);
		if (!specs[update.count++])
			return false;
	}
	if (!core_update(self->core, &update, error))
		return false;
	uint32_t throttle = asked->changes->array_throttle;
	if (update_has(asked, "array_throttle") && throttle != what->job->array->throttle)
		core_set_throttle(self->core, what->job->array, throttle);
	if (changes_limit(asked))
		step_tell_of_limit(self, what->job);
	return true;
}

static bool update_target(target_job *what, GError **error)
{
	return targets_act_on_one(what, update_record, error);
}

static bool update(peer *from, Message *request, GHashTable *history, GError **error)
{
	return targets_answer(&(target_job){ from, request, history },
			      TARGETS_OF(request->update_job), update_target, error);
}

static bool answer_with_history(store_lookup *asked, GError **error)
{
	asked->again = store_lookup_lacks(asked, asked->from->controller->core,
					  asked->request->update_job->changes->dependency);
	return asked->again || update(asked->from, asked->request, asked->history, error);
}

bool update_job(peer *from, Message *request, GError **error)
{
	static const store_lookup_steps steps = { store_lookup_read_history, answer_with_history };
	const UpdateJob *asked = request->update_job;
	const core *state = from->controller->core;
	if (asked->has_end_us && asked->end_us < clock_now_us() - SECOND_US)
		return fail(error, ERROR_TIME_LIMIT, "that end has passed");
	if (!store_lookup_lacks(NULL, state, asked->changes->dependency))
		return update(from, request, NULL, error);
	store_lookup_lacks(store_lookup_start(from, request, &steps), state,
			   asked->changes->dependency);
	return true;
}
