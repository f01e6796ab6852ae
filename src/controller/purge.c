/* Deletes the history that is older than PurgeJobAfter, a little with each commit, and gets
 * deleted scripts and environments out of the store's log. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "store/store.h"

#define LONGEST_PAUSE_S 3600
/* One scrub serves all jobs that end in so long. The manual promises 5 s. */
#define SCRUB_DELAY_MS 3000

struct purger {
	loop_timer *timer;
	bool has_more;

	loop_timer *scrub_timer;
	bool will_scrub, has_failed;
	GError *scrub_error;
};

static void scrub(void *data)
{
	controller *self = data;
	store_scrub(self->store, &self->purger->scrub_error);
}

static void on_scrubbed(void *data)
{
	controller *self = data;
	struct purger *state = self->purger;
	if (state->scrub_error && !state->has_failed)
		log_error("ended jobs' scripts stay in the store's log for now: %s",
			  state->scrub_error->message);
	state->has_failed = state->scrub_error != NULL;
	g_clear_error(&state->scrub_error);
	state->will_scrub = false;
	purge_plan_scrub(self);
}

static void start_scrub(void *context)
{
	worker_submit(context, scrub, on_scrubbed, context);
}

void purge_plan_scrub(controller *self)
{
	if (self->purger->will_scrub || !store_needs_scrub(self->store))
		return;
	self->purger->will_scrub = true;
	loop_timer_after(self->purger->scrub_timer, SCRUB_DELAY_MS);
}

static void on_swept(void *context, bool committed)
{
	controller *self = context;
	int64_t pause_s = CLAMP(self->config->purge_job_after_s / 4, 1, LONGEST_PAUSE_S);
	loop_timer_after(self->purger->timer,
			 committed && self->purger->has_more ? 1 : (uint64_t)pause_s * 1000);
}

static void sweep(void *context)
{
	controller *self = context;
	int64_t age_s = self->config->purge_job_after_s;
	if (!age_s)
		return;
	store_purge_jobs(turn_batch(self), clock_now_us() - age_s * SECOND_US,
			 &self->purger->has_more);
	turn_defer(self, on_swept, self);
}

void purge_start(controller *self)
{
	if (!self->purger) {
		self->purger = g_new0(struct purger, 1);
		self->purger->timer = loop_timer_new(self->loop, sweep, self);
		self->purger->scrub_timer = loop_timer_new(self->loop, start_scrub, self);
		purge_plan_scrub(self);
	}
	loop_timer_after(self->purger->timer, 1);
}
