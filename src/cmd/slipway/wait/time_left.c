#include "cmd/slipway/wait/time_left.h"

#include "base/clock.h"
#include "base/duration.h"
#include "cmd/slipway/wait/subscription.h"

/* What is older than this, in both time and jobs, is forgotten. */
#define MEMORY_US (60 * SECOND_US)
#define MEMORY_JOBS 200

void time_left_note(time_left_estimator *self, const Progress *progress, int64_t now_us)
{
	uint64_t ended = progress_ended(progress);
	self->left = progress_left(progress);
	self->limit_us = progress->has_longest_left_us && !progress->pending
				 ? now_us + progress->longest_left_us
				 : 0;
	bool has_begun = self->from.when_us && ended >= self->last.ended;
	if (!has_begun) {
		/* Time in the queue says nothing of the rate, and the jobs that run are part way.
		 */
		time_left_sample start = { progress->running ? now_us - progress->mean_age_us : 0,
					   ended };
		self->from = self->next_from = self->last = start;
	}
	if (ended == self->last.ended)
		return;
	self->last = (time_left_sample){ now_us, ended };
	if (now_us - self->next_from.when_us >= MEMORY_US &&
	    ended - self->next_from.ended >= MEMORY_JOBS) {
		self->from = self->next_from;
		self->next_from = self->last;
	}
}

time_left time_left_predict(const time_left_estimator *self, int64_t now_us)
{
	double bound_us = (double)MAX(self->limit_us - now_us, 0);
	double left_us = -1;
	if (self->last.ended > self->from.ended) {
		double each_us = (double)(self->last.when_us - self->from.when_us) /
				 (double)(self->last.ended - self->from.ended);
		left_us = each_us * (double)self->left - (double)(now_us - self->last.when_us);
	}
	/* Once the estimate has run out, it has been shown wrong. */
	bool is_bound = self->limit_us && (left_us < 0 || left_us > bound_us);
	left_us = is_bound ? bound_us : left_us;
	if (left_us < 0 || left_us / SECOND_US > DURATION_MAX_S)
		return (time_left){ -1 };
	return (time_left){ ((int64_t)left_us + SECOND_US - 1) / SECOND_US, is_bound };
}
