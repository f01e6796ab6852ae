/* The arithmetic behind the page of `slipway report`: axes, means, waits and figures. */
#include <time.h>

#include "base/timestamp.h"
#include "cmd/slipway/report/html.h"
#include "cmd/slipway/report/report_data.h"
#include "unit.h"

static char *ticks(const char *zone, const char *from, const char *to)
{
	g_setenv("TZ", zone, TRUE);
	tzset();
	span window = { 0 };
	assert_true(timestamp_parse(from, 0, TIMESTAMP_PAST, &window.start_us));
	assert_true(timestamp_parse(to, 0, TIMESTAMP_PAST, &window.end_us));
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) found = ticks_of_time(window);
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < found->len; i++) {
		const tick *each = &g_array_index(found, tick, i);
		g_string_append_printf(
			text, "%s%s", i ? "," : "",
			html_clock(&(html){ NULL, pool }, each->format, each->when_us));
	}
	return g_string_free(text, FALSE);
}

TEST(ticks_are_round_local_times)
{
	assert_text(ticks("UTC", "2030-01-01T08:00:03", "2030-01-01T08:00:24"),
		    "08:00:05,08:00:10,08:00:15,08:00:20");
	assert_text(ticks("NPT-5:45", "2030-01-01T21:10", "2030-01-02T02:50"),
		    "22:00,23:00,2 Jan,01:00,02:00");
	assert_text(ticks("UTC", "2030-01-01", "2030-02-01"), "7 Jan,14 Jan,21 Jan,28 Jan");
	assert_text(ticks("EST5", "2030-08-10", "2031-09-01"), "Oct,2031,Apr,Jul");
	assert_text(ticks("UTC", "1971-01-01", "2026-01-01"), "1980,1990,2000,2010,2020");
}

TEST(ticks_follow_a_change_of_the_clocks)
{
	const char *europe = "CET-1CEST,M3.5.0,M10.5.0/3";
	assert_text(ticks(europe, "2030-03-31T00:30", "2030-03-31T07:00"),
		    "01:00,03:00,04:00,05:00,06:00,07:00");
	assert_text(ticks(europe, "2030-10-27T00:30", "2030-10-27T05:00"),
		    "01:00,02:00,02:00,03:00,04:00,05:00");
	/* 8 September has no midnight. */
	assert_text(ticks("CLT4CLST,M9.1.6/24,M4.1.6/24", "2030-09-05", "2030-09-11"),
		    "5 Sep,6 Sep,7 Sep,8 Sep,9 Sep,10 Sep,11 Sep");
}

TEST(a_series_keeps_the_area_of_what_lies_in_its_window)
{
	span window = { 1000 * SECOND_US, 1240 * SECOND_US };
	series sums = { 0 };
	series_add(&sums, window, (span){ 0, 1001500000 }, 4);
	series_add(&sums, window, (span){ 1239750000, TIME_NEVER }, 8);
	series_add(&sums, window, (span){ 0 }, 100);
	series_add(&sums, window, (span){ 1300 * SECOND_US, 1400 * SECOND_US }, 100);
	assert_float_equal(sums.at[0], 4, 1e-6);
	assert_float_equal(sums.at[1], 2, 1e-6);
	assert_float_equal(sums.at[COLUMNS - 1], 2, 1e-6);
	assert_float_equal(series_mean(&sums) * COLUMNS, 8, 1e-6);
}

TEST(a_quantile_of_waits_is_at_most_one_percent_too_long)
{
	g_autofree waits *all = g_new0(waits, 1);
	for (int seconds = 1; seconds <= 100000; seconds++)
		waits_add(all, seconds);
	assert_in_range((int)waits_quantile(all, 0.5), 50000, 50500);
	assert_in_range((int)waits_quantile(all, 0.95), 95000, 95950);
	assert_int_equal((int)waits_quantile(all, 1), 100000);
	assert_int_equal(all->in_class[2], 50);
	assert_int_equal(all->in_class[WAIT_CLASSES - 1], 100000 - 86399);
}

POOL_TEST(figures_have_three_digits_and_a_fitting_unit)
{
	html *page = &(html){ NULL, pool };
	assert_string_equal(html_number(page, 99.97), "100");
	assert_string_equal(html_number(page, 1234567.4), "1,234,567");
	assert_string_equal(html_duration(page, 0.9999), "1 s");
	assert_string_equal(html_duration(page, 59.7), "1 min");
	assert_string_equal(html_duration(page, 90061), "1 d 1 h");
	assert_string_equal(html_energy(page, 3599e6, 3599e6), "3,599 J");
	assert_string_equal(html_energy(page, 4.5e11, 7.2e12), "0.125 kWh");
	assert_string_equal(html_watts(page, 1500), "1.5 kW");
}
