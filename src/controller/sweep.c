/* Deletes the history that is older than PurgeJobAfter, a little with each commit. */
#include "base/clock.h"
#include "controller/internal.h"

#define LONGEST_PAUSE_S 3600

struct sweeper {
	loop_timer *timer;
	bool has_more;
};

static void on_swept(void *context, bool committed)
{
	controller *self = context;
	int64_t pause_s = CLAMP(self->config->purge_job_after_s / 4, 1, LONGEST_PAUSE_S);
	loop_timer_after(self->sweeper->timer,
			 committed && self->sweeper->has_more ? 1 : (uint64_t)pause_s * 1000);
}

static void sweep(void *context)
{
	controller *self = context;
	int64_t age_s = self->config->purge_job_after_s;
	if (!age_s)
		return;
	store_purge_jobs(turn_batch(self), clock_now_us() - age_s * SECOND_US,
			 &self->sweeper->has_more);
	turn_defer(self, on_swept, self);
}

void sweep_start(controller *self)
{
	if (!self->sweeper) {
		self->sweeper = g_new0(struct sweeper, 1);
		self->sweeper->timer = loop_timer_new(self->loop, sweep, self);
	}
	loop_timer_after(self->sweeper->timer, 1);
}
