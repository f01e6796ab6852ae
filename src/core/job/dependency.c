/* Deciding dependencies. Each open condition is filed under what it waits for, so a job's start or
 * end costs time only for those that wait for it. A verdict is final, and is stored in the same
 * commit as the event that gave it. Only a singleton that was met is opened again, if another job
 * of its name gets ahead before it starts.
 *
 * No event goes through a waiter's other conditions. The verdicts are counted as they come, and the
 * conditions that no job decides, singletons and delays that have begun, are filed under the waiter
 * itself in the order in which they are due. */
#include "core/job/dependency.h"

#include "core/internal.h"
#include "core/job/array.h"
#include "core/job/patch.h"

/* Where an aftercorr between two arrays is filed, unless its waiter is one task. */
#define SAME_TASK (ALL_TASKS - 1)

#define FOR_CONDITIONS(each, whole)                                                                \
	for (condition * (each) = (whole)->conditions;                                             \
	     (each) < (whole)->conditions + (whole)->count; (each)++)

/* How far the job or the tasks that a condition names have come. */
typedef struct {
	int64_t start_us; /* 0 until then */
	bool ended, completed;
} progress;

static bool goes_task_by_task(const condition *item, const job *waiter)
{
	return item->kind == AFTER_CORRESPONDING && item->task == ALL_TASKS && waiter &&
	       waiter->array;
}

/* A job's id, and then a task. No job has the id 0. */
static uint64_t file_of(const condition *item, const job *waiter)
{
	if (item->due_us || item->kind == SINGLETON)
		return waiter->id;
	uint32_t task = item->task;
	if (goes_task_by_task(item, waiter))
		task = waiter->is_task ? job_task(waiter) : SAME_TASK;
	return (uint64_t)item->job << 32 | task;
}

/* A probe has no waiter, and comes first in its file. */
int dependency_compare(const void *a, const void *b)
{
	const condition *left = a;
	const condition *right = b;
	if (left->file != right->file)
		return left->file < right->file ? -1 : 1;
	if (!left->waiter || !right->waiter)
		return !!left->waiter - !!right->waiter;
	if (left->waiter->id != right->waiter->id)
		return left->waiter->id < right->waiter->id ? -1 : 1;
	if (left->due_us != right->due_us)
		return left->due_us < right->due_us ? -1 : 1;
	return (left > right) - (left < right);
}

/* NULL past the end of `last_file`. */
static condition *filed_at(GTreeNode *at, uint64_t last_file)
{
	condition *item = at ? g_tree_node_key(at) : NULL;
	return item && item->file <= last_file ? item : NULL;
}

static GPtrArray *find_filed(const core *self, uint32_t id, uint32_t first_task, uint32_t last_task)
{
	GPtrArray *found = g_ptr_array_new();
	condition probe = { .file = (uint64_t)id << 32 | first_task };
	for (GTreeNode *at = g_tree_lower_bound(self->conditions, &probe);
	     filed_at(at, (uint64_t)id << 32 | last_task); at = g_tree_node_next(at))
		g_ptr_array_add(found, g_tree_node_key(at));
	return found;
}

static void unfile(core *self, condition *item)
{
	if (item->waiter)
		g_tree_remove(self->conditions, item);
	item->waiter = NULL;
}

/* Counts a condition's verdict, or files it if it has none. */
static void enter(core *self, job *waiter, condition *item)
{
	dependency *whole = waiter->dependency;
	whole->met += item->verdict == VERDICT_MET;
	whole->failed += item->verdict == VERDICT_FAILED;
	item->waiter = item->verdict == VERDICT_OPEN ? waiter : NULL;
	if (!item->waiter)
		return;
	if (item->due_us)
		whole->due_us = MIN(whole->due_us, item->due_us);
	item->file = file_of(item, waiter);
	g_tree_insert(self->conditions, item, item);
}

void dependency_watch(core *self, job *waiter)
{
	waiter->patches_left = 0;
	waiter->dependency->met = waiter->dependency->failed = waiter->dependency->by_task = 0;
	waiter->dependency->due_us = TIME_NEVER;
	FOR_CONDITIONS (each, waiter->dependency) {
		if (each->kind == SINGLETON) {
			self->has_singletons = true;
			waiter->singleton |= !waiter->dependency->any;
		}
		waiter->dependency->by_task += goes_task_by_task(each, waiter);
		enter(self, waiter, each);
	}
}

void dependency_drop(core *self, job *waiter)
{
	if (!waiter->dependency)
		return;
	FOR_CONDITIONS (each, waiter->dependency)
		unfile(self, each);
	g_clear_pointer(&waiter->dependency, g_free);
	waiter->patches_left = 0;
}

void dependency_copy(core *self, job *to, const dependency *source, const condition *only)
{
	if (!source)
		return;
	uint32_t count = only ? 1 : source->count;
	to->dependency = g_malloc(sizeof(dependency) + count * sizeof(condition));
	*to->dependency = (dependency){ source->any, count };
	memcpy(to->dependency->conditions, only ? only : source->conditions,
	       count * sizeof(condition));
	dependency_watch(self, to);
}

/* Returns whether there is nothing more to watch for. */
static bool judge(condition *item, const progress *seen)
{
	if (item->kind == AFTER_START ? !seen->start_us : !seen->ended)
		return false;
	bool needs_success = item->kind == AFTER_OK || item->kind == AFTER_CORRESPONDING;
	bool fails = seen->completed ? item->kind == AFTER_NOT_OK : needs_success;
	if (item->delay_min)
		item->due_us = seen->start_us + (int64_t)item->delay_min * 60 * SECOND_US;
	else
		item->verdict = fails ? VERDICT_FAILED : VERDICT_MET;
	return true;
}

static void decide(core *self, condition *item, verdict result, int64_t due_us)
{
	job *waiter = item->waiter;
	unfile(self, item);
	item->verdict = result;
	item->due_us = due_us;
	enter(self, waiter, item);
	patch_condition(self, waiter, item);
}

static void tell(core *self, condition *item, const progress *seen)
{
	condition judged = *item;
	if (!judged.waiter || !judge(&judged, seen))
		return;
	decide(self, item, judged.verdict, judged.due_us);
	job_review_later(self, judged.waiter);
}

static progress progress_of_job(const job *target)
{
	return (progress){ target->start_us ? target->start_us : target->end_us, target->retired,
			   target->state == JOB_COMPLETED };
}

static progress progress_of_array(const job_array *array)
{
	return (progress){ array->pending.length ? 0 : array->start_us, !array->live,
			   !array->failed.count };
}

/* Whether the tasks that meet an aftercorr are alike from then on: they wait for nothing more, or
 * only for what is the same for every task. */
static bool leaves_alike(const dependency *whole)
{
	return whole->any || whole->met + 1 == whole->count || whole->by_task == 1;
}

/* Such tasks gather in one record, their waiter's twin, so the other conditions are copied once. */
static void tell_tasks(core *self, condition *item, const task_set *ended, const progress *seen)
{
	job *waiter = item->waiter;
	g_auto(task_set) tasks = waiter ? task_set_common(ended, &waiter->tasks) : (task_set){ 0 };
	if (!tasks.count)
		return;
	if (tasks.count == waiter->tasks.count) {
		tell(self, item, seen);
		return;
	}
	bool gathers = seen->completed && leaves_alike(waiter->dependency);
	job *twin = gathers ? core_find_job(self, waiter->twin, NULL) : NULL;
	if (twin && twin->twin == waiter->id && twin->state == JOB_PENDING && !twin->is_task) {
		array_move(self, waiter, twin, &tasks);
		return;
	}
	/* Of a long list, tasks whose fate this decides keep only the condition that does. */
	const dependency *whole = waiter->dependency;
	bool decides = whole->count > SHORT_LIST && whole->any == seen->completed;
	job *part = array_split(self, waiter, &tasks, !gathers && tasks.count == 1);
	dependency_copy(self, part, whole, decides ? item : NULL);
	if (gathers) {
		waiter->twin = part->id;
		part->twin = waiter->id;
	}
	tell(self, &part->dependency->conditions[decides ? 0 : item - whole->conditions], seen);
}

static void tell_filed(core *self, uint32_t id, uint32_t task, const progress *seen)
{
	g_autoptr(GPtrArray) filed = find_filed(self, id, task, task);
	for (guint i = 0; i < filed->len; i++)
		tell(self, filed->pdata[i], seen);
}

/* As in Slurm, a task with no counterpart waits for the whole array. */
static void tell_unmatched(core *self, const job_array *array)
{
	progress whole = progress_of_array(array);
	g_autoptr(GPtrArray) left = whole.ended ? find_filed(self, array->id, 0, SAME_TASK) : NULL;
	for (guint i = 0; left && i < left->len; i++)
		tell(self, left->pdata[i], &whole);
}

void dependency_job_moved(core *self, const job *target)
{
	if (!g_tree_nnodes(self->conditions))
		return;
	progress seen = progress_of_job(target);
	tell_filed(self, target->id, NO_TASK, &seen);
	const job_array *array = target->array;
	if (!array)
		return;
	g_autoptr(GPtrArray) named =
		find_filed(self, array->id, job_task(target), task_set_last(&target->tasks));
	for (guint i = 0; i < named->len; i++) {
		if (task_set_has(&target->tasks, (uint32_t)((condition *)named->pdata[i])->file))
			tell(self, named->pdata[i], &seen);
	}
	g_autoptr(GPtrArray) alike =
		seen.ended ? find_filed(self, array->id, SAME_TASK, SAME_TASK) : NULL;
	for (guint i = 0; alike && i < alike->len; i++)
		tell_tasks(self, alike->pdata[i], &target->tasks, &seen);

	tell_unmatched(self, array);
	progress whole = progress_of_array(array);
	if (whole.ended || (whole.start_us && (!seen.ended || !job_has_started(target))))
		tell_filed(self, array->id, ALL_TASKS, &whole);
}

static const past_job *recall(GHashTable *history, uint32_t id)
{
	return history ? g_hash_table_lookup(history, GUINT_TO_POINTER(id)) : NULL;
}

static const job_array *find_array(const core *self, GHashTable *history, uint32_t id)
{
	const job_array *array = core_find_array(self, id);
	const past_job *past = recall(history, id);
	return array || !past ? array : past->array;
}

static bool look_at_task(const core *self, const job_array *array, uint32_t task, progress *seen,
			 GError **error)
{
	if (!task_set_has(&array->tasks, task))
		return fail(error, ERROR_DEPENDENCY, "array %u has no task %u", array->id, task);
	const job *record = array_find_task(array, task);
	*seen = record ? progress_of_job(record)
		       : (progress){ array->start_us ? array->start_us : self->now_us, true,
				     !task_set_has(&array->failed, task) };
	return true;
}

static bool look_at(const core *self, GHashTable *history, condition *item, progress *seen,
		    GError **error)
{
	const job_array *array = find_array(self, history, item->job);
	if (array && item->task <= TASK_ID_MAX)
		return look_at_task(self, array, item->task, seen, error);
	const job *live = core_find_job(self, item->job, NULL);
	const past_job *past = recall(history, item->job);
	if (!array && !live && !past)
		return fail(error, ERROR_DEPENDENCY,
			    item->job < self->settings.next_job_id
				    ? "job %u is not in this cluster's history"
				    : "there has never been a job %u",
			    item->job);
	if (item->task <= TASK_ID_MAX)
		return fail(error, ERROR_DEPENDENCY, "job %u is not an array", item->job);
	item->task = array ? ALL_TASKS : NO_TASK;
	if (array)
		*seen = progress_of_array(array);
	else
		*seen = live ? progress_of_job(live)
			     : (progress){ past->start_us, true, past->completed };
	return true;
}

dependency *dependency_prepare(const core *self, const char *text, GHashTable *history,
			       bool for_array, GError **error)
{
	g_autofree dependency *made = dependency_parse(text, error);
	if (!made)
		return NULL;
	FOR_CONDITIONS (each, made) {
		progress seen = { 0 };
		each->verdict = VERDICT_OPEN;
		if (each->kind == SINGLETON)
			continue;
		if (!look_at(self, history, each, &seen, error))
			return NULL;
		if (!for_array || each->kind != AFTER_CORRESPONDING || each->task != ALL_TASKS)
			judge(each, &seen);
	}
	return g_steal_pointer(&made);
}

/* Of an aftercorr, the tasks whose counterparts have ended already. */
static void catch_up(core *self, const job_array *array)
{
	g_auto(task_set) completed = array_ended_tasks(array);
	task_set_remove_all(&completed, &array->failed);
	g_autoptr(GPtrArray) filed = find_filed(self, array->id, 0, SAME_TASK);
	FOR_POINTERS (condition *, item, filed) {
		if (!goes_task_by_task(item, item->waiter))
			continue;
		tell_tasks(self, item, &array->failed, &(progress){ .ended = true });
		tell_tasks(self, item, &completed, &(progress){ 0, true, true });
	}
	tell_unmatched(self, array);
}

void dependency_attach(core *self, job *waiter, dependency *prepared, GHashTable *history)
{
	dependency_drop(self, waiter);
	waiter->dependency = prepared;
	waiter->singleton = false;
	if (!prepared)
		return;
	dependency_watch(self, waiter);
	FOR_CONDITIONS (each, prepared) {
		if (goes_task_by_task(each, waiter))
			catch_up(self, find_array(self, history, each->job));
	}
	job_review_later(self, waiter);
}

void dependency_add_awaited(const core *self, const dependency *whole, GPtrArray *jobs)
{
	for (uint32_t i = 0; whole && i < whole->count; i++) {
		const condition *each = &whole->conditions[i];
		if (each->verdict != VERDICT_OPEN || each->kind == SINGLETON)
			continue;
		const job_array *array = core_find_array(self, each->job);
		job *single = array ? NULL : core_find_job(self, each->job, NULL);
		const task_set *tasks = each->task <= TASK_ID_MAX ? TASK_SET_OF(each->task) : NULL;
		if (array)
			g_ptr_array_extend_and_steal(jobs, array_find_records(array, tasks));
		else if (single)
			g_ptr_array_add(jobs, single->leader);
	}
}

bool dependency_leads_to(const core *self, const dependency *prepared, const job *waiter)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) awaited = g_ptr_array_new();
	dependency_add_awaited(self, prepared, awaited);
	while (awaited->len) {
		job *next = g_ptr_array_steal_index(awaited, awaited->len - 1);
		if (next == waiter)
			return true;
		if (g_hash_table_add(seen, next))
			dependency_add_awaited(self, next->dependency, awaited);
	}
	return false;
}

int64_t dependency_due_us(const job *waiter)
{
	return waiter->dependency ? waiter->dependency->due_us : TIME_NEVER;
}

verdict dependency_verdict(const dependency *self)
{
	if (self->any ? self->met > 0 : self->met == self->count)
		return VERDICT_MET;
	return (self->any ? self->failed == self->count : self->failed > 0) ? VERDICT_FAILED
									    : VERDICT_OPEN;
}

static verdict review_conditions(core *self, job *waiter)
{
	if (!waiter->dependency)
		return VERDICT_MET;
	g_autoptr(GPtrArray) met = g_ptr_array_new();
	GTreeNode *at = g_tree_lower_bound(self->conditions, &(condition){ .file = waiter->id });
	condition *next = NULL;
	for (; (next = filed_at(at, waiter->id)) && next->due_us <= self->now_us;
	     at = g_tree_node_next(at)) {
		if (next->kind != SINGLETON || (!waiter->hold && singleton_may_start(self, waiter)))
			g_ptr_array_add(met, next);
	}
	waiter->dependency->due_us = next ? next->due_us : TIME_NEVER;
	for (guint i = 0; i < met->len; i++)
		decide(self, met->pdata[i], VERDICT_MET, 0);
	verdict result = dependency_verdict(waiter->dependency);
	if (result == VERDICT_MET) {
		dependency_drop(self, waiter);
		job_changed(self, waiter);
	}
	return result;
}

verdict dependency_review(core *self, job *waiter)
{
	verdict result = review_conditions(self, waiter);
	if (result != VERDICT_MET || !waiter->singleton || singleton_may_start(self, waiter))
		return result;
	waiter->dependency = dependency_parse("singleton", NULL);
	dependency_watch(self, waiter);
	job_changed(self, waiter);
	return VERDICT_OPEN;
}
