#include <time.h>

#include "base/timestamp.h"
#include "unit.h"

/* 2030-03-30T14:30:15 in central Europe, the day before the clocks go forward. */
#define NOW_US (INT64_C(1901107815) * SECOND_US + 250000)

__attribute__((constructor)) static void enter_central_europe(void)
{
	g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
	tzset();
}

static char *parse(const char *text, timestamp_direction toward)
{
	int64_t when_us = 0;
	if (!timestamp_parse(text, NOW_US, toward, &when_us))
		return g_strdup_printf("refused: %s", text);
	assert_int_equal(when_us % SECOND_US, 0);
	return clock_format(when_us);
}

#define assert_future(text, expected) assert_text(parse(text, TIMESTAMP_FUTURE), expected)
#define assert_past(text, expected) assert_text(parse(text, TIMESTAMP_PAST), expected)

TEST(an_offset_counts_from_now)
{
	assert_future("now", "2030-03-30T14:30:15");
	assert_future("NOW+0", "2030-03-30T14:30:15");
	assert_future("now+90", "2030-03-30T14:31:45");
	assert_future("now+1hour", "2030-03-30T15:30:15");
	assert_future("now + 5 minutes", "2030-03-30T14:35:15");
	assert_past("now-2days", "2030-03-28T14:30:15");
	assert_past("now-1weeks", "2030-03-23T14:30:15");
}

TEST(every_spelling_of_a_date_is_read)
{
	const char *spellings[] = { "2035-01-02", "2035-1-2", "01/02/35",
				    "1/2/2035",   "01.02.35", "010235" };
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		assert_future(spellings[i], "2035-01-02T00:00:00");
	assert_future("2035-01-02T03:04", "2035-01-02T03:04:00");
	assert_future("2035-01-02 03:04:05", "2035-01-02T03:04:05");
	assert_future("01/02/35-3:04pm", "2035-01-02T15:04:00");
	assert_future("0402-03:04", "2030-04-02T03:04:00");
	assert_future("uts1901107815", "2030-03-30T14:30:15");
}

TEST(a_time_of_day_is_the_next_one_or_todays)
{
	assert_future("16:00", "2030-03-30T16:00:00");
	assert_future("teatime", "2030-03-30T16:00:00");
	assert_future("noon", "2030-03-31T12:00:00");
	assert_future("midnight", "2030-03-31T00:00:00");
	assert_future("12:05AM", "2030-03-31T00:05:00");
	assert_future("4 pm", "2030-03-30T16:00:00");
	assert_past("midnight", "2030-03-30T00:00:00");
	assert_past("16:00", "2030-03-30T16:00:00");
}

TEST(today_and_tomorrow_take_a_time)
{
	assert_future("today", "2030-03-30T00:00:00");
	assert_future("tomorrow", "2030-03-31T00:00:00");
	assert_future("tomorrow noon", "2030-03-31T12:00:00");
	assert_future("09:00 today", "2030-03-30T09:00:00");
}

TEST(a_missing_year_follows_the_direction)
{
	assert_future("01/02", "2031-01-02T00:00:00");
	assert_future("1224", "2030-12-24T00:00:00");
	assert_past("01/02", "2030-01-02T00:00:00");
	assert_past("1224", "2029-12-24T00:00:00");
}

TEST(nonsense_is_refused)
{
	const char *texts[] = {
		"",
		"soon",
		"now+",
		"now+1fortnight",
		"now+1:30",
		"now5",
		"now+1 2",
		"25:00",
		"12:60",
		"13:00pm",
		"16",
		"2035-02-30",
		"2035-13-01",
		"2035-01-02T",
		"00/10",
		"01/02/035",
		"16:00 17:00",
		"1969-12-31",
		"today tomorrow",
		"uts",
		"2035-",
		"2035-01",
		"01/02/35 xx",
		"now+99999999999999999999",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *refused = g_strdup_printf("refused: %s", texts[i]);
		assert_future(texts[i], refused);
	}
}
