/* A job's place in the queue. */
#include "base/duration.h"
#include "base/limits.h"
#include "base/number.h"
#include "spec/draft.h"

#define DEFAULT_NICE 100
#define TOP_PRIORITY (UINT32_MAX - 1)

static bool set_nice(draft *self, const char *value)
{
	uint32_t size = DEFAULT_NICE;
	bool negative = value && *value == '-';
	if (value && !number_parse_u32(value + (negative || *value == '+'), 0, JOB_MAX_NICE, &size))
		return draft_invalid(self, "give a whole number from -%u to %u; more is later",
				     JOB_MAX_NICE, JOB_MAX_NICE);
	message_set(self->job, nice, negative ? -(int32_t)size : (int32_t)size);
	return true;
}

static bool set_priority(draft *self, const char *value)
{
	uint32_t priority = TOP_PRIORITY;
	if (g_ascii_strcasecmp(value, "TOP") &&
	    !number_parse_u32(value, 0, TOP_PRIORITY, &priority))
		return draft_invalid(self, "give TOP, or a whole number up to %u", TOP_PRIORITY);
	message_set(self->job, priority, priority);
	self->job->hold |= priority == 0;
	return true;
}

static bool set_time_min(draft *self, const char *value)
{
	int64_t seconds = 0;
	if (!duration_parse(value, &seconds))
		return draft_invalid(self, "give minutes, [DAYS-]HH:MM:SS, or a form such as 90s");
	message_set(self->job, time_min_s, MAX(seconds, 0));
	return true;
}

static const option_row rows[] = {
	{ "nice", 0, "[=N]", ALL_COMMANDS, CARRIES, set_nice, NULL,
	  "lower the priority by N (100), or with a negative N raise it" },
	{ "priority", 0, "=N|TOP", ALL_COMMANDS, CARRIES, set_priority, NULL,
	  "a fixed priority; 0 holds the job" },
	{ "time-min", 0, "=TIME", ALL_COMMANDS, CARRIES, set_time_min, NULL,
	  "lower the time limit as far as this, if the job then starts sooner" },
};

const option_section priority_options = OPTION_SECTION("Priority", rows);
