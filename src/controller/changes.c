/* What the core has changed, as rows for the store. */
#include "controller/internal.h"
#include "core/job/array.h"
#include "node/launch/usage.h"

static job_row_kind row_kind(const job *target)
{
	if (target->superseded)
		return JOB_ROW_SUPERSEDED;
	return target->retired ? JOB_ROW_ENDED : JOB_ROW_LIVE;
}

static void amend(store_batch *batch, const late_result *late)
{
	g_autoptr(arena) pool = arena_new();
	store_amend(batch, &(store_late_result){ late->key.job, late->key.attempt, late->key.step,
						 late->node->name, late->wait_status, late->end_us,
						 usage_to_message(&late->usage, pool),
						 late->step_state, late->outcome, late->reason,
						 late->explanation, late->drops_next_attempt });
}

void changes_collect(controller *self, store_batch *batch, files_callback *on_files_unused)
{
	for (const job *each = NULL; (each = core_next_changed_job(self->core));) {
		g_autoptr(arena) pool = arena_new();
		const JobRecord *record = records_job(self, each, pool);
		if (!each->is_void)
			store_put_job(batch, record, row_kind(each));
		follow_note_job(self, each);
		if (on_files_unused &&
		    (each->array ? each->ends_array : row_kind(each) == JOB_ROW_ENDED))
			on_files_unused(self, each->array ? each->array->id : each->id,
					record->internal);
	}
	for (const job_array *each = NULL; (each = core_next_changed_array(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_array(batch, records_array(each, pool));
	}
	for (const step *each = NULL; (each = core_next_changed_step(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_step(batch, each->job->id, each->job->attempt, records_step(each, pool));
	}
	const GArray *late = core_late_results(self->core);
	for (guint i = 0; i < late->len; i++)
		amend(batch, &g_array_index(late, late_result, i));
	for (const node *each = NULL; (each = core_next_changed_node(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_node(batch, records_node(self, each, pool));
	}
	follow_report(self);
}
