/* scontrol update: the change is made to the job's spec, and the core then takes that as it would a
 * new job's. For each job, everything is checked before anything is changed. */
#include "base/clock.h"
#include "base/duration.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/text.h"
#include "controller/mail.h"
#include "controller/nested.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"
#include "controller/store_lookup.h"
#include "core/job/array.h"

#define COPY_TEXT(to, from) ((to) = !(from) ? (to) : *(from) ? (from) : NULL)
#define COPY_NUMBER(to, asked, field) ((to) = (asked)->has_##field ? (asked)->field : (to))
#define COPY_OPTIONAL(to, asked, field)                                                            \
	((to)->has_##field |= (asked)->has_##field, COPY_NUMBER((to)->field, asked, field))

static bool changes_place(const UpdateJob *asked)
{
	return asked->partition || asked->account || asked->qos || asked->constraint ||
	       asked->nodelist || asked->exclude || asked->has_min_nodes || asked->has_tasks ||
	       asked->has_tasks_per_node || asked->has_cpus_per_task ||
	       asked->has_memory_per_node_mb || asked->has_memory_per_cpu_mb ||
	       asked->has_exclusive || asked->has_time_min_s || asked->has_min_cpus ||
	       asked->has_contiguous || asked->gpus || asked->has_cpus;
}

static bool needs_pending(const UpdateJob *asked)
{
	return changes_place(asked) || asked->has_begin_us || asked->dependency ||
	       asked->has_deadline_us || asked->work_dir || asked->output || asked->error ||
	       asked->input;
}

static bool changes_limit(const UpdateJob *asked)
{
	return asked->has_time_limit_s || asked->has_time_limit_change_s;
}

static void change_shape(Shape *needs, const UpdateJob *asked)
{
	COPY_TEXT(needs->nodelist, asked->nodelist);
	COPY_TEXT(needs->exclude, asked->exclude);
	COPY_NUMBER(needs->min_nodes, asked, min_nodes);
	COPY_NUMBER(needs->max_nodes, asked, max_nodes);
	COPY_NUMBER(needs->tasks, asked, tasks);
	COPY_NUMBER(needs->tasks_per_node, asked, tasks_per_node);
	COPY_NUMBER(needs->cpus_per_task, asked, cpus_per_task);
	COPY_NUMBER(needs->exclusive, asked, exclusive);
	COPY_OPTIONAL(needs, asked, min_cpus);
	COPY_OPTIONAL(needs, asked, contiguous);
	if (asked->cpus && (needs->tasks > 1 || needs->min_nodes > 1))
		needs->tasks = (uint32_t)divide_up(asked->cpus, MAX(needs->cpus_per_task, 1));
	else if (asked->cpus)
		needs->cpus_per_task = asked->cpus;
	if (asked->gpus) {
		needs->gpus = needs->gpus_per_socket = needs->gpus_per_task = 0;
		needs->gpus_per_node = asked->gpus->per_node;
		needs->gpu_types = asked->gpus->types;
		message_set(needs, gpus_by_gres, true);
	}
	if (!asked->has_memory_per_node_mb && !asked->has_memory_per_cpu_mb)
		return;
	needs->memory_per_gpu_mb = 0;
	needs->memory_per_cpu = asked->has_memory_per_cpu_mb;
	message_set(needs, memory_mb,
		    needs->memory_per_cpu ? asked->memory_per_cpu_mb : asked->memory_per_node_mb);
}

static void change_script(TaskSpec *batch, const UpdateJob *asked)
{
	Streams *streams = batch->streams;
	batch->work_dir = asked->work_dir ? asked->work_dir : batch->work_dir;
	streams->output = asked->output && *asked->output ? asked->output : streams->output;
	COPY_TEXT(streams->error, asked->error);
	COPY_TEXT(streams->input, asked->input);
	if (!g_strcmp0(streams->error, streams->output))
		streams->error = NULL;
}

static void change_spec(JobSpec *spec, const UpdateJob *asked)
{
	spec->name = asked->name ? asked->name : spec->name;
	spec->work_dir = asked->work_dir ? asked->work_dir : spec->work_dir;
	COPY_TEXT(spec->comment, asked->comment);
	COPY_TEXT(spec->admin_comment, asked->admin_comment);
	COPY_TEXT(spec->extra, asked->extra);
	COPY_TEXT(spec->wckey, asked->wckey);
	COPY_TEXT(spec->mail_user, asked->mail_user);
	COPY_TEXT(spec->partition, asked->partition);
	COPY_TEXT(spec->account, asked->account);
	COPY_TEXT(spec->qos, asked->qos);
	if (asked->qos)
		spec->qos_request = strchr(asked->qos, ',') ? asked->qos : NULL;
	COPY_TEXT(spec->constraint, asked->constraint);
	COPY_NUMBER(spec->begin_us, asked, begin_us);
	COPY_OPTIONAL(spec, asked, requeue);
	COPY_OPTIONAL(spec, asked, mail_events);
	COPY_OPTIONAL(spec, asked, nice);
	COPY_OPTIONAL(spec, asked, deadline_us);
	COPY_OPTIONAL(spec, asked, time_min_s);
	if (asked->priority) {
		message_set(spec, priority, asked->priority);
		spec->nice = 0;
	}
	change_shape(spec->shape, asked);
	if (spec->batch)
		change_script(spec->batch, asked);
}

static bool change_limit(const job *target, const UpdateJob *asked, int64_t *limit_s,
			 GError **error)
{
	*limit_s = asked->has_time_limit_s ? asked->time_limit_s : target->time_limit_s;
	if (asked->has_time_limit_change_s) {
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
	return target->state == JOB_PENDING || *limit_s == target->time_limit_s ||
	       core_check_time_limit(target, *limit_s, error);
}

static job_revision *revise(const target_job *what, const UpdateJob *asked, job *target,
			    arena *pool, GError **error)
{
	JobRecord *details = records_job_details(target, pool);
	JobSpec *spec = details->spec;
	spec->begin_us = target->leader->begin_us;
	spec->has_priority = target->fixed_priority != 0;
	spec->priority = target->fixed_priority;
	change_spec(spec, asked);
	nested_adapt(what->from->controller, spec, pool);
	if ((changes_limit(asked) && !change_limit(target, asked, &spec->time_limit_s, error)) ||
	    !mail_check(what->from->controller, spec, NULL, error))
		return NULL;
	job_request request = records_job_request(spec);
	g_autoptr(GBytes) packed = records_pack_details(details);
	request.details = packed;
	request.by_admin = what->from->role == ROLE_OWNER;
	request.dependency = target == what->job ? asked->dependency : NULL;
	bool reshapes = changes_place(asked) || changes_limit(asked);
	return core_revise(target_core(what), target, &request, reshapes, what->context, error);
}

static bool check_state(const job *target, const UpdateJob *asked, GError **error)
{
	if (target->state != JOB_PENDING && target->state != JOB_RUNNING)
		return fail(error, ERROR_JOB_DONE, "job %u has ended", target->id);
	if (target->state != JOB_PENDING && needs_pending(asked))
		return fail(error, ERROR_JOB_NOT_PENDING, "job %u has started", target->id);
	if (target->state == JOB_PENDING && asked->has_end_us)
		return fail(error, ERROR_JOB_NOT_RUNNING, "job %u has not started", target->id);
	if (asked->has_array_throttle && !target->array)
		return fail(error, ERROR_ARRAY, "job %u is not an array", target->id);
	return target->leader->owner == OWNER_SCRIPT ||
	       !(asked->work_dir || asked->output || asked->error || asked->input) ||
	       fail(error, ERROR_DISABLED, "only a batch job's folder and files can be changed");
}

/* To a job that runs, what it has already is no change, and an end is a time limit. */
static void adapt_to_running(const JobRecord *now, UpdateJob *asked)
{
	if (!g_strcmp0(asked->partition, now->partition))
		asked->partition = NULL;
	if (asked->qos && text_equal_any_case(asked->qos, now->spec->qos))
		asked->qos = NULL;
	if (asked->min_nodes <= now->nodes && now->nodes <= asked->max_nodes)
		asked->has_min_nodes = asked->has_max_nodes = false;
	if (!asked->has_end_us)
		return;
	int64_t paused_us = now->suspended_since_us ? clock_now_us() - now->suspended_since_us : 0;
	int64_t limit_s = asked->end_us / SECOND_US -
			  (now->start_us + now->suspended_us + paused_us) / SECOND_US;
	message_set(asked, time_limit_s, MAX(limit_s, 1));
}

static bool update_record(target_job *what, GError **error)
{
	UpdateJob change = *what->request->update_job;
	const UpdateJob *asked = &change;
	core *state = target_core(what);
	g_autoptr(arena) pool = arena_new();
	if (what->job->state == JOB_RUNNING)
		adapt_to_running(records_job(what->from->controller, what->job, pool), &change);
	if (!check_state(what->job, asked, error))
		return false;
	target_narrow(what);
	g_autoptr(GPtrArray) revisions =
		g_ptr_array_new_with_free_func((GDestroyNotify)job_revision_free);
	for (job *each = what->job; each; each = target_next(what, each)) {
		job_revision *made = revise(what, asked, each, pool, error);
		if (!made)
			return false;
		g_ptr_array_add(revisions, made);
	}
	if (asked->has_priority)
		core_hold(state, what->job, !asked->priority, what->from->role == ROLE_OWNER, NULL);
	for (guint i = 0; i < revisions->len; i++)
		core_apply_revision(state, revisions->pdata[i]);
	if (asked->has_array_throttle && asked->array_throttle != what->job->array->throttle)
		core_set_throttle(state, what->job->array, asked->array_throttle);
	if (changes_limit(asked))
		step_tell_of_limit(what->from->controller, what->job);
	return true;
}

static bool update_target(target_job *what, GError **error)
{
	return targets_act_on_one(what, update_record, error);
}

static void update(peer *from, Message *request, GHashTable *history)
{
	targets_answer(&(target_job){ from, request, history }, &request->update_job->target, 1,
		       update_target);
}

static bool answer_with_history(store_lookup *asked, GError **error)
{
	asked->again = store_lookup_lacks(asked, asked->from->controller->core,
					  asked->request->update_job->dependency);
	if (!asked->again)
		update(asked->from, asked->request, asked->history);
	return true;
}

bool update_job(peer *from, Message *request, GError **error)
{
	static const store_lookup_steps steps = { store_lookup_read_history, answer_with_history };
	const UpdateJob *asked = request->update_job;
	const core *state = from->controller->core;
	if (update_job__get_packed_size(asked) > JOB_SPEC_MAX_BYTES)
		return fail(error, ERROR_INVALID, "the new values are too long");
	if (asked->has_end_us && asked->end_us < clock_now_us() - SECOND_US)
		return fail(error, ERROR_TIME_LIMIT, "that end has passed");
	if (store_lookup_lacks(NULL, state, asked->dependency))
		store_lookup_lacks(store_lookup_start(from, request, &steps), state,
				   asked->dependency);
	else
		update(from, request, NULL);
	return true;
}
