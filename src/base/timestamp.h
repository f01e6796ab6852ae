/* Points in time, as Slurm's commands read them (--begin, sacct --starttime). */
#pragma once

#include "base/base.h"

/* Where a time with no date, or a date with no year, is looked for. */
typedef enum {
	TIMESTAMP_FUTURE, /* its next occurrence */
	TIMESTAMP_PAST,   /* today; the latest year in which its month has begun */
} timestamp_direction;

/* Takes, in local time and in any letter case:
 *
 *   now, now+90, now-2days    seconds, minutes, hours, days, weeks, or a prefix of one
 *   uts1700000000             seconds since the epoch
 *   a date, a time, or both   set apart by "T", "-" or blanks
 *
 * A date is YYYY-MM-DD, MM/DD[/YY], MM.DD[.YY], MMDD[YY], today or tomorrow. A time is
 * HH:MM[:SS][AM|PM], midnight, elevenses, noon, fika or teatime. A day that the calendar lacks is
 * an error. The result is a whole second; *when_us is kept on failure. */
bool timestamp_parse(const char *text, int64_t now_us, timestamp_direction toward,
		     int64_t *when_us);
