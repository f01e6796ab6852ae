#include "core/job/patch.h"

#include "core/internal.h"
#include "core/job/array.h"

#define ITEMS_PER_PATCH 4

static uint32_t allowance(uint32_t items)
{
	return items > SHORT_LIST ? items / ITEMS_PER_PATCH : 0;
}

bool job_take_rewrite(job *changed)
{
	bool waits = changed->state == JOB_PENDING;
	if (waits && changed->patches_left)
		return false;
	const dependency *awaited = changed->dependency;
	uint32_t items = changed->tasks.run_count + (awaited ? awaited->count - awaited->met : 0);
	changed->patches_left = waits ? allowance(items) : 0;
	return true;
}

bool array_take_rewrite(job_array *changed)
{
	if (changed->live && changed->patches_left)
		return false;
	changed->patches_left = allowance(changed->tasks.run_count + changed->failed.run_count);
	return true;
}

/* If not, it is to be stored whole. */
static bool job_takes_patch(core *self, job *record)
{
	if (record->patches_left && --record->patches_left) {
		policy_notice(self, record);
		record->revision = ++self->revision;
		return true;
	}
	job_changed(self, record);
	return false;
}

void patch_tasks(core *self, job *record, patch_kind kind, const task_set *tasks)
{
	if (!job_takes_patch(self, record))
		return;
	patch made = { record, .kind = kind, .text = task_set_format_short(tasks) };
	g_array_append_val(self->patches, made);
}

void patch_condition(core *self, job *waiter, const condition *item)
{
	static const patch_kind kinds[] = {
		[VERDICT_OPEN] = PATCH_CONDITION_DUE,
		[VERDICT_MET] = PATCH_CONDITION_MET,
		[VERDICT_FAILED] = PATCH_CONDITION_FAILED,
	};
	if (!job_takes_patch(self, waiter))
		return;
	patch made = { waiter, NULL, kinds[item->verdict], condition_name(item), item->due_us };
	g_array_append_val(self->patches, made);
}

void patch_failed_tasks(core *self, job_array *array, patch_kind kind, const task_set *tasks)
{
	if (!array->patches_left || !--array->patches_left) {
		array_changed(self, array);
		return;
	}
	patch made = { NULL, array, kind, task_set_format_short(tasks) };
	g_array_append_val(self->patches, made);
}

const GArray *core_patches(const core *self)
{
	return self->patches;
}
