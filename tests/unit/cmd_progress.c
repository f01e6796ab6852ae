/* The time that is left, and the line that shows it. */
#include "cmd/slipway/wait/progress.h"
#include "unit.h"

static int64_t at(int64_t seconds)
{
	return (1000 + seconds) * SECOND_US;
}

TEST(waves_of_jobs_give_their_true_end)
{
	/* 16 at a time for a minute each, first seen just before the first wave ends. */
	time_left_estimator seen = { 0 };
	time_left_note(&seen,
		       &(Progress){ .pending = 48, .running = 16, .mean_age_us = 59 * SECOND_US },
		       at(59));
	assert_int_equal(time_left_predict(&seen, at(59)).seconds, -1);
	time_left_note(&seen, &(Progress){ .pending = 32, .running = 16, .completed = 16 }, at(60));
	assert_int_equal(time_left_predict(&seen, at(60)).seconds, 180);
	assert_int_equal(time_left_predict(&seen, at(100)).seconds, 140);
	assert_int_equal(time_left_predict(&seen, at(300)).seconds, -1);
}

TEST(time_in_the_queue_is_no_part_of_the_rate)
{
	time_left_estimator seen = { 0 };
	time_left_note(&seen, &(Progress){ .pending = 3, .completed = 50 }, at(0));
	time_left_note(&seen, &(Progress){ .pending = 2, .running = 1, .completed = 50 }, at(3600));
	time_left_note(&seen, &(Progress){ .pending = 1, .running = 1, .completed = 51 }, at(3610));
	assert_int_equal(time_left_predict(&seen, at(3610)).seconds, 20);
}

TEST(the_estimate_follows_a_rate_that_changes)
{
	time_left_estimator seen = { 0 };
	Progress progress = { .pending = 99999, .running = 1 };
	for (int64_t second = 0; second <= 1200; second++) {
		uint64_t ended = second <= 600 ? 100 : 10;
		progress.completed += ended;
		progress.pending -= ended;
		time_left_note(&seen, &progress, at(second));
	}
	assert_int_equal(time_left_predict(&seen, at(1200)).seconds, (progress.pending + 1) / 10);
}

TEST(time_limits_bound_it_once_all_run)
{
	time_left_estimator seen = { 0 };
	Progress progress = { .pending = 1, .running = 1 };
	message_set(&progress, longest_left_us, 90 * SECOND_US);
	time_left_note(&seen, &progress, at(0));
	assert_int_equal(time_left_predict(&seen, at(0)).seconds, -1);
	progress.pending = 0;
	time_left_note(&seen, &progress, at(0));
	g_autofree char *text = bar_sentence(&progress, time_left_predict(&seen, at(10)));
	assert_string_equal(text, "0/1 done, 0 failed, 1 running, at most 1:20 left");
}

TEST(the_bar_fits_any_width_and_shows_one_failure_in_a_million)
{
	Progress progress = { .pending = 1, .running = 1, .completed = 999997, .failed = 1 };
	for (unsigned columns = 0; columns < 300; columns++) {
		g_autofree char *line = bar_draw(&progress, (time_left){ 100000 },
						 &(bar_style){ columns, .has_unicode = true });
		assert_in_range(g_utf8_strlen(line, -1), 0, columns);
		assert_true(columns < 40 || strstr(line, "█×▒·]"));
	}
}
