#include "cmd/slipway/wait/time_left.h"

#include "base/clock.h"
#include "base/duration.h"
#include "cmd/slipway/wait/subscription.h"

/* What is older than this, in both time and jobs, is forgotten. */
#define MEMORY_US (60 * SECOND_US)
#define MEMORY_JOBS 200

void pace_note(pace *self, const Progress *news, int64_t now_us)
{
	uint64_t ended = progress_ended(news);
	self->left = progress_left(news);
	self->limit_us =
		news->has_longest_left_us && !news->pending ? now_us + news->longest_left_us : 0;
	bool has_begun = self->from.when_us && ended >= self->last.ended;
	if (!has_begun) {
		/* Time in the queue says nothing of the rate, and the jobs that run are part way.
		 */
		pace_mark start = { news->running ? now_us - news->mean_age_us : 0, ended };
		self->from = self->next_from = self->last = start;
	}
	if (ended == self->last.ended)
		return;
	self->last = (pace_mark){ now_us, ended };
	if (now_us - self->next_from.when_us >= MEMORY_US &&
	    ended - self->next_from.ended >= MEMORY_JOBS) {
		self->from = self->next_from;
		self->next_from = self->last;
	}
}

time_left pace_predict(const pace *self, int64_t now_us)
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
