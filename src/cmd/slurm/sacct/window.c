#include "cmd/slurm/sacct/window.h"

#include <time.h>

#include "core/states.h"
#include "format/common.h"

static int64_t midnight_before(int64_t when_us)
{
	time_t seconds = when_us / SECOND_US;
	struct tm parts;
	localtime_r(&seconds, &parts);
	parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
	parts.tm_isdst = -1;
	return mktime(&parts) * SECOND_US;
}

void window_complete(window *self, const job_filter *filter, int64_t now_us)
{
	bool by_state = filter->states.given;
	if (self->end_us == WINDOW_UNSET)
		self->end_us = by_state && self->start_us != WINDOW_UNSET ? self->start_us : now_us;
	/* Times are given in whole seconds, and the last one counts in full. */
	self->end_us += SECOND_US - 1 - self->end_us % SECOND_US;
	if (self->start_us != WINDOW_UNSET)
		return;
	if (filter->ids.targets)
		self->start_us = 0;
	else
		self->start_us = by_state ? now_us : midnight_before(now_us);
}

/* A `from_us` of 0 never came, and a `to_us` of 0 has not come yet. */
static bool overlaps(const window *self, int64_t from_us, int64_t to_us)
{
	return from_us && from_us <= self->end_us && (!to_us || to_us >= self->start_us);
}

bool window_has(const window *self, const job_filter *filter, const JobRecord *job)
{
	/* A job that is asked for by id, or is over, is shown even if it was never eligible. */
	int64_t since_us = filter->ids.targets || job->end_us ? job->submit_us : job->eligible_us;
	const state_set *states = &filter->states;
	if (!states->given)
		return overlaps(self, since_us, job->end_us);
	if (state_set_has(states, JOB_PENDING) &&
	    overlaps(self, since_us, job->start_us ? job->start_us : job->end_us))
		return true;
	if (state_set_has(states, JOB_RUNNING) && overlaps(self, job->start_us, job->end_us))
		return true;
	if (state_set_has(states, JOB_SUSPENDED) && job->state == JOB_SUSPENDED)
		return overlaps(self, job->suspended_since_us, 0);
	return state_set_has(states, job_settled_state(job)) &&
	       overlaps(self, job->end_us, job->end_us);
}

static void clamp(const window *self, int64_t *start_us, int64_t *end_us, int64_t now_us)
{
	if (!*start_us)
		return;
	*start_us = CLAMP(*start_us, self->start_us, self->end_us);
	if (*end_us || self->end_us < now_us)
		*end_us = CLAMP(*end_us ? *end_us : now_us, self->start_us, self->end_us);
}

void window_truncate(const window *self, JobRecord *job, int64_t now_us)
{
	clamp(self, &job->start_us, &job->end_us, now_us);
	for (size_t i = 0; i < job->n_steps; i++)
		clamp(self, &job->steps[i]->start_us, &job->steps[i]->end_us, now_us);
}
