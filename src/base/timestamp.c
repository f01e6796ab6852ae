#include "base/timestamp.h"

#include <time.h>

#include "base/duration.h"
#include "base/number.h"

#define UNSET (-1)
#define FIRST_YEAR 1970
#define LAST_YEAR 9999
#define LAST_SECOND INT64_C(253402300799) /* of LAST_YEAR */

/* What the text said. Months and days count from 1. */
typedef struct {
	int year, month, day;
	int days_ahead; /* for "today" and "tomorrow" */
	int hour, minute, second;
} calendar_time;

static const struct {
	const char *name;
	int hour;
} named_hours[] = {
	{ "midnight", 0 }, { "elevenses", 11 }, { "noon", 12 }, { "fika", 15 }, { "teatime", 16 },
};

static bool skip_word(const char **text, const char *word)
{
	if (g_ascii_strncasecmp(*text, word, strlen(word)))
		return false;
	*text += strlen(word);
	return true;
}

static void skip_blanks(const char **text)
{
	*text += strspn(*text, " \t");
}

static size_t count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

/* Takes as many digits as there are, up to `most`. */
static bool scan_digits(const char **text, size_t least, size_t most, int *value)
{
	size_t count = MIN(count_digits(*text), most);
	*value = 0;
	for (size_t i = 0; i < count; i++)
		*value = *value * 10 + g_ascii_digit_value(*(*text)++);
	return count >= least;
}

static bool scan_year(const char **text, calendar_time *said)
{
	size_t digits = count_digits(*text);
	if ((digits != 2 && digits != 4) || !scan_digits(text, digits, digits, &said->year))
		return false;
	if (digits == 2)
		said->year += 2000;
	return said->year >= FIRST_YEAR;
}

static bool scan_date(const char **text, calendar_time *said)
{
	bool tomorrow = skip_word(text, "tomorrow");
	if (tomorrow || skip_word(text, "today")) {
		said->days_ahead = tomorrow;
		return true;
	}
	size_t digits = count_digits(*text);
	const char separator[] = { (*text)[digits], '\0' };
	/* "2035-01-02", and not "0102-03:04". */
	if (digits == 4 && *separator == '-' && (*text)[5 + count_digits(*text + 5)] == '-')
		return scan_year(text, said) && skip_word(text, "-") &&
		       scan_digits(text, 1, 2, &said->month) && skip_word(text, "-") &&
		       scan_digits(text, 1, 2, &said->day);
	if (digits == 4 || digits == 6)
		return scan_digits(text, 2, 2, &said->month) &&
		       scan_digits(text, 2, 2, &said->day) &&
		       (digits == 4 || scan_year(text, said));
	return (*separator == '/' || *separator == '.') && scan_digits(text, 1, 2, &said->month) &&
	       skip_word(text, separator) && scan_digits(text, 1, 2, &said->day) &&
	       (!skip_word(text, separator) || scan_year(text, said));
}

static bool scan_time(const char **text, calendar_time *said)
{
	for (size_t i = 0; i < G_N_ELEMENTS(named_hours); i++) {
		if (skip_word(text, named_hours[i].name)) {
			said->hour = named_hours[i].hour;
			return true;
		}
	}
	if (!scan_digits(text, 1, 2, &said->hour))
		return false;
	bool has_minutes = skip_word(text, ":");
	if (has_minutes && (!scan_digits(text, 2, 2, &said->minute) ||
			    (skip_word(text, ":") && !scan_digits(text, 2, 2, &said->second))))
		return false;
	if (said->hour > 23 || said->minute > 59 || said->second > 59)
		return false;
	skip_blanks(text);
	bool afternoon = skip_word(text, "pm");
	if (!afternoon && !skip_word(text, "am"))
		return has_minutes;
	if (said->hour > 12)
		return false;
	said->hour = said->hour % 12 + (afternoon ? 12 : 0);
	return true;
}

typedef bool scanner(const char **text, calendar_time *said);

/* One part, and then perhaps the other. */
static bool parse_parts(const char *text, scanner *first, scanner *second, calendar_time *said)
{
	*said = (calendar_time){ .year = UNSET, .month = UNSET, .days_ahead = UNSET };
	if (!first(&text, said))
		return false;
	if (!*text)
		return true;
	if (first == scan_date && strchr("Tt-", *text))
		text++;
	skip_blanks(&text);
	return second(&text, said) && !*text;
}

static time_t to_seconds(const calendar_time *said)
{
	struct tm fields = { .tm_year = said->year - 1900,
			     .tm_mon = said->month - 1,
			     .tm_mday = said->day,
			     .tm_hour = said->hour,
			     .tm_min = said->minute,
			     .tm_sec = said->second,
			     .tm_isdst = -1 };
	return mktime(&fields);
}

static bool resolve(calendar_time said, time_t now, timestamp_direction toward, int64_t *seconds)
{
	struct tm today;
	localtime_r(&now, &today);
	bool has_year = said.year != UNSET;
	if (!has_year)
		said.year = today.tm_year + 1900;
	if (said.month == UNSET) {
		said.month = today.tm_mon + 1;
		said.day = today.tm_mday + MAX(said.days_ahead, 0);
		if (said.days_ahead == UNSET && toward == TIMESTAMP_FUTURE &&
		    to_seconds(&said) <= now)
			said.day++;
	} else {
		if (!has_year && toward == TIMESTAMP_FUTURE && to_seconds(&said) <= now)
			said.year++;
		if (!has_year && toward == TIMESTAMP_PAST && said.month > today.tm_mon + 1)
			said.year--;
		if (said.year > LAST_YEAR ||
		    !g_date_valid_dmy((GDateDay)said.day, (GDateMonth)said.month,
				      (GDateYear)said.year))
			return false;
	}
	/* East of Greenwich, 1970-01-01 lies before the epoch. */
	*seconds = MAX(to_seconds(&said), 0);
	return true;
}

/* What follows "now". */
static bool parse_offset(const char *text, int64_t *seconds)
{
	skip_blanks(&text);
	*seconds = 0;
	if (!*text)
		return true;
	int sign = skip_word(&text, "+") ? 1 : skip_word(&text, "-") ? -1 : 0;
	skip_blanks(&text);
	size_t digits = count_digits(text);
	if (!sign || !digits || strpbrk(text, ":-"))
		return false;
	const char *unit = text + digits;
	skip_blanks(&unit);
	g_autofree char *length = g_strdup_printf("%.*s%s", (int)digits, text, *unit ? unit : "s");
	if (g_ascii_isdigit(*unit) || !duration_parse(length, seconds))
		return false;
	/* To duration_parse, a length of 0 is no limit. */
	*seconds = sign * MAX(*seconds, 0);
	return true;
}

bool timestamp_parse(const char *text, int64_t now_us, timestamp_direction toward, int64_t *when_us)
{
	time_t now = now_us / SECOND_US;
	int64_t seconds = 0;
	if (skip_word(&text, "now")) {
		if (!parse_offset(text, &seconds))
			return false;
		seconds = MAX(now + seconds, 0);
	} else if (skip_word(&text, "uts")) {
		uint64_t since_epoch = 0;
		if (!number_parse(text, 0, LAST_SECOND, &since_epoch))
			return false;
		seconds = (int64_t)since_epoch;
	} else {
		calendar_time said;
		if ((!parse_parts(text, scan_date, scan_time, &said) &&
		     !parse_parts(text, scan_time, scan_date, &said)) ||
		    !resolve(said, now, toward, &seconds))
			return false;
	}
	*when_us = seconds * SECOND_US;
	return true;
}
