/* The clock has been set. */
#include "core/internal.h"

static void shift(int64_t *when_us, int64_t step_us)
{
	*when_us += *when_us ? step_us : 0;
}

static void shift_job(core *self, job *target, int64_t step_us)
{
	shift(&target->start_us, step_us);
	shift(&target->end_us, step_us);
	shift(&target->suspended_since_us, step_us);
	shift(&target->ready_deadline_us, step_us);
	shift(&target->client_deadline_us, step_us);
	target->submit_us = MIN(target->submit_us, target->start_us);
	target->unblocked_us = MIN(target->unblocked_us, target->start_us);
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		shift(&each->start_us, step_us);
		shift(&each->end_us, step_us);
		step_changed(self, each);
	}
	job_renew_deadline(self, target);
}

static int by_id(const void *a, const void *b)
{
	return ((const job *)a)->id < ((const job *)b)->id ? -1 : 1;
}

void core_clock_stepped(core *self, int64_t step_us)
{
	self->now_us += step_us;
	g_autoptr(GList) active = g_list_sort(g_hash_table_get_keys(self->active), by_id);
	for (const GList *place = active; place; place = place->next)
		shift_job(self, place->data, step_us);
	for (guint i = 0; i < self->nodes->len; i++) {
		node *each = self->nodes->pdata[i];
		if (each->timeout.place)
			core_timer_set(self, &each->timeout, each->timeout.when_us + step_us);
	}
}
