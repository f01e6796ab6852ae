#include "controller/rpc/targets.h"

#include "controller/access.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/job/array.h"
#include "wire/job_filter.h"

/* Further refusals have only their code, so that the answer fits in a message. */
#define MOST_DETAIL_BYTES (8 * MIB)

void target_narrow(target_job *what)
{
	if (what->tasks)
		what->job = core_split_array(target_core(what), what->job, what->tasks);
}

GPtrArray *target_steps(const target_job *what, GError **error)
{
	GPtrArray *parts = g_ptr_array_new();
	for (const job *each = what->job; each; each = target_next(what, each)) {
		for (guint i = 0; each->steps && i < each->steps->len; i++) {
			step *part = each->steps->pdata[i];
			if (part->id == what->target->step || part->group == what->target->step)
				g_ptr_array_add(parts, part);
		}
	}
	if (!parts->len)
		fail(error, ERROR_JOB_ID, "job %u has no such step running", what->target->job);
	return parts;
}

static bool act_on_job(target_job *what, target_action *act, GError **error)
{
	const Target *target = what->target;
	what->job = core_find_job(target_core(what), target->job, error);
	if (!what->job)
		return false;
	if (target->array_tasks)
		return fail(error, ERROR_JOB_ID, "job %u is not an array", target->job);
	what->whole = what->job == what->job->leader && !target->has_het_offset;
	if (target->has_het_offset)
		what->job = core_find_component(what->job, target->het_offset, error);
	return what->job && access_check_target(what, error) && act(what, error);
}

static bool is_about_state(const GError *why)
{
	return why->code == ERROR_JOB_DONE || why->code == ERROR_JOB_PENDING ||
	       why->code == ERROR_JOB_NOT_PENDING || why->code == ERROR_JOB_NOT_SUSPENDED;
}

static bool act_on_array(target_job *what, const job_array *array, target_action *act,
			 GError **error)
{
	g_auto(task_set) known =
		task_set_common(&array->tasks, what->tasks ? what->tasks : &array->tasks);
	if (!known.count)
		return fail(error, ERROR_JOB_ID, "array %u has no such task", array->id);
	g_autoptr(GPtrArray) records = array_find_records(array, what->tasks);
	g_autoptr(GError) excuse = NULL;
	bool any = false;
	for (guint i = 0; i < records->len; i++) {
		g_autoptr(GError) why = NULL;
		what->job = records->pdata[i];
		what->whole = true;
		if (access_check_target(what, &why) && act(what, &why)) {
			any = true;
		} else if (!is_about_state(why)) {
			g_propagate_error(error, g_steal_pointer(&why));
			return false;
		} else if (!excuse) {
			excuse = g_steal_pointer(&why);
		}
	}
	if (!any && excuse)
		return fail(error, (error_code)excuse->code, "%s", excuse->message);
	return any || fail(error, ERROR_JOB_DONE, "these tasks of array %u have ended", array->id);
}

bool targets_act_on_one(target_job *what, target_action *act, GError **error)
{
	const Target *target = what->target;
	const job_array *array = core_find_array(target_core(what), target->job);
	/* A step belongs to one task, which SLURM_JOB_ID may name by the array's id. */
	if (!array || (target->has_step && !target->array_tasks) || target->has_het_offset)
		return act_on_job(what, act, error);
	return act_on_array(what, array, act, error);
}

/* After an outage, a job that is newer than the request is not meant. A requeued one only looks so.
 */
static bool is_newer(const job *live, const Message *request)
{
	return request->waited_us > 0 && !live->attempt &&
	       live->submit_us > clock_now_us() - request->waited_us;
}

static bool add_filtered(const target_job *what, const JobFilter *given, GPtrArray *targets,
			 arena *pool, GError **error)
{
	g_auto(job_filter) filter = job_filter_read(given);
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&filter, &query, pool);
	g_autoptr(GArray) places = query_find_live(target_core(what), &query);
	g_array_sort(places, store_compare_places);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_ELEMENTS (const job_place *, place, places) {
		const job *live = query_find_attempt(target_core(what), place->row);
		if (live->retired || is_newer(live, what->request))
			continue;
		g_autoptr(arena) scratch = arena_new();
		JobRecord *record =
			records_publish(records_job(what->from->controller, live, scratch));
		record->n_steps = given->n_ids && live->steps ? live->steps->len : 0;
		record->steps = arena_array(scratch, StepRecord *, record->n_steps);
		for (size_t i = 0; i < record->n_steps; i++)
			record->steps[i] = records_step(live->steps->pdata[i], scratch);
		guint before = targets->len;
		job_filter_select(&filter, record, targets, pool);
		if (targets->len > before)
			g_hash_table_add(names, live->spec->name);
	}
	FOR_REPEATED (const char *, name, given, names) {
		if (given->needs_each_name && !g_hash_table_contains(names, name))
			return fail(error, ERROR_JOB_ID, "no job in the queue is named %s", name);
	}
	return true;
}

bool targets_answer(target_job *what, target_list meant, target_action *act, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	FOR_INDEX (Target *, given, meant.count, meant.targets[given_at])
		g_ptr_array_add(all, given);
	if (meant.filter && !add_filtered(what, meant.filter, all, pool, error))
		return false;
	Target **targets = (Target **)all->pdata;
	size_t count = all->len;
	Outcomes answer = { MESSAGE_OF(outcomes), .refusals = arena_array(pool, Refusal *, count),
			    .targets = targets,
			    .n_targets = meant.filter && meant.filter->tells_targets ? count : 0 };
	size_t detail_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GError) why = NULL;
		g_auto(task_set) tasks = { 0 };
		const char *text = targets[i]->array_tasks;
		target_job each = { what->from, what->request, what->context, targets[i],
				    text ? &tasks : NULL };
		if ((!text || task_set_parse(&tasks, text, &why)) && act(&each, &why))
			continue;
		Failure failure = failure_from_error(why);
		detail_bytes += strlen(failure.detail);
		if (detail_bytes > MOST_DETAIL_BYTES)
			failure.detail = "refused";
		Refusal *refusal = answer.refusals[answer.n_refusals++] =
			message_new(pool, refusal);
		refusal->target = targets[i];
		refusal->failure = message_copy(pool, &failure);
	}
	replies_send(what->from, what->request, MESSAGE(OUTCOMES, outcomes, &answer));
	return true;
}

static bool act_on_records(target_job *what, GError **error)
{
	return targets_act_on_one(what, *(target_action **)what->context, error);
}

bool targets_act(peer *from, const Message *request, target_list meant, target_action *act,
		 GError **error)
{
	return targets_answer(&(target_job){ from, request, &act }, meant, act_on_records, error);
}
