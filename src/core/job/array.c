#include "core/job/array.h"

#include <sys/wait.h>

#include "core/internal.h"
#include "core/job/patch.h"

/* Under a throttle, the queue has as many of an array's records as may start, or else this many, in
 * case they differ. The others stay out, so that reaching the throttle costs nothing for them. */
#define LEAST_QUEUED 16U

static int by_id(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

job_array *array_new(uint32_t id, task_set *tasks)
{
	job_array *made =
		NEW(job_array, .id = id, .tasks = *tasks, .singles = g_hash_table_new(NULL, NULL),
		    .ranges = g_hash_table_new(NULL, NULL), .queued = g_hash_table_new(NULL, NULL),
		    .throttled = g_tree_new(by_id));
	*tasks = (task_set){ 0 };
	return made;
}

void array_free(job_array *array)
{
	if (!array)
		return;
	task_set_clear(&array->tasks);
	task_set_clear(&array->failed);
	g_hash_table_unref(array->singles);
	g_hash_table_unref(array->ranges);
	g_hash_table_unref(array->queued);
	g_tree_destroy(array->throttled);
	g_free(array);
}

int array_wait_status(const job_array *array)
{
	return array->worst_status || !array->failed.count ? array->worst_status : W_EXITCODE(1, 0);
}

void array_changed(core *self, job_array *array)
{
	if (!array->changed)
		g_queue_push_tail(&self->changed_arrays, array);
	array->changed = true;
}

job_array *core_next_changed_array(core *self)
{
	job_array *next = g_queue_pop_head(&self->changed_arrays);
	if (next)
		next->changed = false;
	return next;
}

void array_add(core *self, job_array *array)
{
	g_hash_table_insert(self->arrays, GUINT_TO_POINTER(array->id), array);
}

job_array *core_find_array(const core *self, uint32_t id)
{
	return g_hash_table_lookup(self->arrays, GUINT_TO_POINTER(id));
}

job *array_find_task(const job_array *array, uint32_t task)
{
	job *found = g_hash_table_lookup(array->singles, GUINT_TO_POINTER(task));
	GHashTableIter ranges;
	g_hash_table_iter_init(&ranges, array->ranges);
	for (job *each = NULL; !found && g_hash_table_iter_next(&ranges, NULL, (void **)&each);) {
		if (task_set_has(&each->tasks, task))
			found = each;
	}
	return found;
}

job *array_any_record(const job_array *array)
{
	job *found = array->pending.head ? array->pending.head->data : NULL;
	GHashTableIter singles;
	g_hash_table_iter_init(&singles, array->singles);
	if (!found)
		g_hash_table_iter_next(&singles, NULL, (void **)&found);
	return found;
}

static bool has_any(const job *record, const task_set *tasks)
{
	if (!tasks)
		return true;
	if (record->is_task)
		return task_set_has(tasks, job_task(record));
	g_auto(task_set) common = task_set_common(&record->tasks, tasks);
	return common.count > 0;
}

GPtrArray *array_find_records(const job_array *array, const task_set *tasks)
{
	GPtrArray *records = g_ptr_array_new();
	if (tasks && tasks->count == 1) {
		job *only = array_find_task(array, tasks->runs->first);
		if (only)
			g_ptr_array_add(records, only);
		return records;
	}
	for (const GList *place = array->pending.head; place; place = place->next) {
		if (has_any(place->data, tasks))
			g_ptr_array_add(records, place->data);
	}
	FOR_VALUES (job *, each, array->singles) {
		if (!each->array_link.data && has_any(each, tasks))
			g_ptr_array_add(records, each);
	}
	return records;
}

task_set array_ended_tasks(const job_array *array)
{
	task_set ended = task_set_copy(&array->tasks);
	g_autoptr(GPtrArray) records = array_find_records(array, NULL);
	for (guint i = 0; i < records->len; i++)
		task_set_remove_all(&ended, &((job *)records->pdata[i])->tasks);
	return ended;
}

static void make_task(job *record)
{
	record->is_task = true;
	g_hash_table_insert(record->array->singles, GUINT_TO_POINTER(job_task(record)), record);
}

void array_join(job *record)
{
	job_array *array = record->array;
	array->live += record->tasks.count;
	if (record->is_task)
		make_task(record);
	if (record->state != JOB_PENDING) {
		array->active++;
		return;
	}
	if (!record->is_task)
		g_hash_table_insert(array->ranges, GUINT_TO_POINTER(record->id), record);
	record->array_link.data = record;
	g_queue_push_tail_link(&array->pending, &record->array_link);
}

void array_create(core *self, job *record, uint32_t throttle)
{
	task_set all = task_set_copy(&record->tasks);
	record->array = array_new(record->id, &all);
	record->array->throttle = throttle;
	array_add(self, record->array);
	array_changed(self, record->array);
}

static bool is_at_throttle(const job_array *array)
{
	return array->throttle && array->active >= array->throttle;
}

static uint32_t most_queued(const job_array *array)
{
	if (!array->throttle)
		return UINT32_MAX;
	return is_at_throttle(array) ? 0 : MAX(array->throttle - array->active, LEAST_QUEUED);
}

bool array_is_throttled(const job *record)
{
	const job_array *array = record->array;
	if (!array)
		return false;
	return g_hash_table_contains(array->queued, GUINT_TO_POINTER(record->id))
		       ? is_at_throttle(array)
		       : g_hash_table_size(array->queued) >= most_queued(array);
}

static void refill_queue(core *self, job_array *array)
{
	while (g_tree_nnodes(array->throttled) &&
	       g_hash_table_size(array->queued) < most_queued(array)) {
		job *next = g_tree_node_value(g_tree_node_first(array->throttled));
		g_tree_remove(array->throttled, GUINT_TO_POINTER(next->id));
		g_hash_table_insert(array->queued, GUINT_TO_POINTER(next->id), next);
		job_review_later(self, next);
	}
}

/* After the throttle, or the count of running tasks, has changed. */
static void review_throttle(core *self, job_array *array)
{
	refill_queue(self, array);
	if (!is_at_throttle(array))
		return;
	FOR_VALUES (job *, each, array->queued)
		job_review_later(self, each);
}

void array_note_reason(core *self, job *record)
{
	job_array *array = record->array;
	void *id = GUINT_TO_POINTER(record->id);
	job_reason reason = record->array_link.data ? record->reason : REASON_NONE;
	if (reason == REASON_ARRAY_TASK_LIMIT)
		g_tree_insert(array->throttled, id, record);
	else
		g_tree_remove(array->throttled, id);
	if (reason == REASON_PRIORITY)
		g_hash_table_insert(array->queued, id, record);
	else if (g_hash_table_remove(array->queued, id))
		refill_queue(self, array);
}

void core_set_throttle(core *self, job_array *array, uint32_t throttle)
{
	array->throttle = throttle;
	array_changed(self, array);
	g_autoptr(GPtrArray) records = array_find_records(array, NULL);
	for (guint i = 0; i < records->len; i++)
		job_changed(self, records->pdata[i]);
	review_throttle(self, array);
}

static void take_out(core *self, job *record, const task_set *tasks)
{
	task_set_remove_all(&record->tasks, tasks);
	patch_tasks(self, record, PATCH_TASKS_REMOVED, tasks);
}

job *array_split(core *self, job *record, const task_set *tasks, bool as_task)
{
	job *part = job_copy(record, NULL);
	part->submit_us = record->submit_us;
	part->begin_us = record->begin_us;
	part->unblocked_us = record->unblocked_us;
	part->mail_sent = record->mail_sent;
	part->reason = record->reason;
	part->id = self->settings.next_job_id++;
	part->tasks = task_set_copy(tasks);
	part->is_task = as_task;
	take_out(self, record, &part->tasks);
	record->array->live -= part->tasks.count;
	job_add(self, part);
	job_changed(self, part);
	return part;
}

void array_move(core *self, job *from, job *to, const task_set *tasks)
{
	task_set_add_all(&to->tasks, tasks);
	take_out(self, from, tasks);
	patch_tasks(self, to, PATCH_TASKS_ADDED, tasks);
}

job *core_split_array(core *self, job *record, const task_set *tasks)
{
	g_auto(task_set) common = task_set_common(&record->tasks, tasks);
	if (common.count == record->tasks.count)
		return record;
	job *part = array_split(self, record, &common, common.count == 1);
	dependency_copy(self, part, record->dependency, NULL);
	job_review_queue(self, part);
	if (record->review_due)
		job_review_later(self, part);
	return part;
}

uint32_t job_task_count(const job *self)
{
	return self->array ? self->tasks.count : 1;
}

job *job_take_task(core *self, job *queued)
{
	if (!queued->array)
		return queued;
	if (is_at_throttle(queued->array)) {
		job_review_queue(self, queued);
		return NULL;
	}
	if (queued->tasks.count > 1)
		return array_split(self, queued, TASK_SET_OF(job_task(queued)), true);
	make_task(queued);
	return queued;
}

static void stop_pending(core *self, job *record)
{
	job_array *array = record->array;
	g_queue_unlink(&array->pending, &record->array_link);
	record->array_link.data = NULL;
	g_hash_table_remove(array->ranges, GUINT_TO_POINTER(record->id));
	array_note_reason(self, record);
	if (array->pending.length)
		return;
	array->start_us = self->now_us;
	array_changed(self, array);
}

bool array_task_began(core *self, job *task)
{
	job_array *array = task->array;
	array->active++;
	stop_pending(self, task);
	review_throttle(self, array);
	if (array->begun)
		return false;
	array->begun = true;
	array_changed(self, array);
	return true;
}

static void note_outcome(core *self, const job *record)
{
	job_array *array = record->array;
	int status = record->wait_status;
	bool is_first = array->live == array->tasks.count;
	bool is_least = is_first || wait_status_worst(status, array->least_status) != status;
	if (is_least)
		array->least_status = status;
	array->worst_status = wait_status_worst(array->worst_status, status);
	if (is_least || status)
		array_changed(self, array);
	if (record->state == JOB_COMPLETED)
		return;
	task_set_add_all(&array->failed, &record->tasks);
	patch_failed_tasks(self, array, PATCH_TASKS_ADDED, &record->tasks);
}

void array_leave(core *self, job *record)
{
	job_array *array = record->array;
	if (record->array_link.data)
		stop_pending(self, record);
	else
		array->active--;
	refill_queue(self, array);
	if (record->is_task)
		g_hash_table_remove(array->singles, GUINT_TO_POINTER(job_task(record)));
	if (!record->requeue_next)
		note_outcome(self, record);
	array->live -= record->tasks.count;
	array->requeued |= record->requeue_next && record->cause != CAUSE_NOT_STARTED;
	if (record->requeue_next || !array->live)
		array_changed(self, array);
	if (record->requeue_next || array->live)
		return;
	g_hash_table_steal(self->arrays, GUINT_TO_POINTER(array->id));
	g_ptr_array_add(self->ended_arrays, array);
	record->ends_array = true;
}

void array_revive(core *self, job *task)
{
	task_set_remove_all(&task->array->failed, &task->tasks);
	patch_failed_tasks(self, task->array, PATCH_TASKS_REMOVED, &task->tasks);
	task->array->requeued = true;
	if (!task->array->failed.count)
		task->array->least_status = task->array->worst_status = 0;
	array_changed(self, task->array);
}
