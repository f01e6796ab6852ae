#include "cmd/slipway/report/ticks.h"

#include <time.h>

#include "base/clock.h"

#define MOST_TICKS 10
#define MOST_STEPS 4
#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define MONTH (30 * DAY)
#define YEAR (12 * MONTH)
/* Every zone's offset is a multiple of this, so stepping by it meets each round local time. */
#define STRIDE (15 * MINUTE)

static const int64_t steps_s[] = {
	1,          2,          5,           10,          15,       30,       MINUTE,
	2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, HOUR / 2, HOUR,     2 * HOUR,
	3 * HOUR,   6 * HOUR,   12 * HOUR,   DAY,         2 * DAY,  WEEK,     2 * WEEK,
	MONTH,      3 * MONTH,  6 * MONTH,   YEAR,        2 * YEAR, 5 * YEAR, 10 * YEAR,
};

static int64_t second_of_day(const struct tm *at)
{
	return at->tm_hour * HOUR + at->tm_min * MINUTE + at->tm_sec;
}

/* For steps of a day or more. 1 January 1970 was three days after a Monday. */
static bool is_round_day(const struct tm *at, time_t when, int64_t step_s)
{
	if (step_s >= MONTH)
		return at->tm_mday == 1 &&
		       ((at->tm_year + 1900) * 12 + at->tm_mon) % (step_s / MONTH) == 0;
	return ((when + at->tm_gmtoff) / DAY + 3) % (step_s / DAY) == 0;
}

static const char *format_for(const struct tm *at, int64_t step_s)
{
	if (step_s >= MONTH)
		return at->tm_mon ? "%b" : "%Y";
	if (step_s >= DAY || !second_of_day(at))
		return "%-d %b";
	return step_s < MINUTE ? "%H:%M:%S" : "%H:%M";
}

GArray *ticks_of_time(span window)
{
	size_t choice = 0;
	while (choice + 1 < G_N_ELEMENTS(steps_s) &&
	       span_seconds(window) > (double)(MOST_TICKS * steps_s[choice]))
		choice++;
	int64_t step_s = steps_s[choice];
	int64_t stride_s = MIN(step_s, STRIDE);
	GArray *ticks = g_array_new(FALSE, FALSE, sizeof(tick));
	int last_day = -1;
	for (time_t when = window.start_us / SECOND_US / stride_s * stride_s;
	     when * SECOND_US <= window.end_us; when += stride_s) {
		struct tm at;
		localtime_r(&when, &at);
		/* Where clocks change at midnight, a day may begin at one. */
		bool begins_day = last_day < 0 ? !second_of_day(&at) : at.tm_yday != last_day;
		last_day = at.tm_yday;
		bool is_round = step_s < DAY ? second_of_day(&at) % step_s == 0
					     : begins_day && is_round_day(&at, when, step_s);
		if (is_round && when * SECOND_US >= window.start_us)
			g_array_append_val(ticks,
					   ((tick){ when * SECOND_US, format_for(&at, step_s) }));
	}
	return ticks;
}

double ticks_step(double peak)
{
	static const double factors[] = { 2, 2.5, 2 };
	double step = 1;
	for (size_t i = 0; peak > step * MOST_STEPS; i++)
		step *= factors[i % G_N_ELEMENTS(factors)];
	return step;
}
