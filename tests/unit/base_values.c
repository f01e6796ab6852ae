/* Numbers, sizes, durations and text, as users write them and commands print them. */
#include <time.h>

#include "unit.h"

#include "base/duration.h"
#include "base/error.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "base/user.h"

typedef struct {
	const char *text;
	int64_t value;
} example;

TEST(a_number_is_digits_within_its_bounds)
{
	uint64_t value = 0;
	assert_true(number_parse("18446744073709551615", 0, UINT64_MAX, &value));
	assert_true(value == UINT64_MAX);
	assert_false(number_parse("18446744073709551616", 0, UINT64_MAX, &value));
	assert_true(number_parse("007", 7, 7, &value));
	const char *const bad[] = { "", "1", "10", "-5", "+5", " 5", "5 ", "0x5", "5.0" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		assert_false(number_parse(bad[i], 2, 9, &value));
		assert_int_equal(value, 7);
	}
}

TEST(a_decimal_rounds_up_to_a_thousandth)
{
	const example cases[] = {
		{ "12x", 12000 }, { "1.5x", 1500 }, { "0.0001x", 1 }, { "1.2340000x", 1234 }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *at = cases[i].text;
		uint64_t thousandths = 0;
		assert_true(number_scan_decimal(&at, 100, &thousandths));
		assert_int_equal(thousandths, cases[i].value);
		assert_string_equal(at, "x");
	}
}

TEST(sizes_are_read_in_any_unit)
{
	const example cases[] = { { "0", 0 },       { "100", 100 },     { "2G", 2048 },
				  { "2gb", 2048 },  { "1.5GiB", 1536 }, { "1500K", 2 },
				  { "1T", 1048576 } };
	uint64_t mb = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_true(size_parse_mb(cases[i].text, &mb));
		assert_int_equal(mb, cases[i].value);
	}
	const char *const bad[] = { "", "G", "-1", "1X", "1GG", "1 G", "1.", "999999999999P" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(size_parse_mb(bad[i], &mb));
}

TEST(sizes_are_printed_without_loss)
{
	const example cases[] = {
		{ "0", 0 },          { "512M", 512 },   { "2G", 2048 },          { "1.50G", 1536 },
		{ "16000M", 16000 }, { "1T", 1048576 }, { "1024P", SIZE_MAX_MB }
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_text(size_format_mb((uint64_t)cases[i].value), cases[i].text);
}

TEST(durations_are_read_in_slurm_forms_and_with_units)
{
	const example cases[] = { { "5", 300 },
				  { "1:01", 120 },
				  { "1:02:00", 3720 },
				  { "1-2", 93600 },
				  { "1-2:03", 93780 },
				  { "1-0:0:1", 86460 },
				  { "90s", 90 },
				  { "1h30m", 5400 },
				  { "1.5d", 129600 },
				  { "2Hours", 7200 },
				  { "0", DURATION_UNLIMITED },
				  { "-1", DURATION_UNLIMITED },
				  { "infinite", DURATION_UNLIMITED } };
	int64_t seconds = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_true(duration_parse(cases[i].text, &seconds));
		assert_int_equal(seconds, cases[i].value);
	}
	const char *const bad[] = { "",      "-2", "1-",   "1:",  ":1",      "1:2:3:4",
				    "1-2-3", "1x", "1h30", "1.5", "99999-0", "3000000000w" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(duration_parse(bad[i], &seconds));
}

TEST(durations_are_printed_long_and_short)
{
	assert_text(duration_format(65), "00:01:05");
	assert_text(duration_format(90061), "1-01:01:01");
	assert_text(duration_format(DURATION_UNLIMITED), "UNLIMITED");
	assert_text(duration_format_short(65), "1:05");
	assert_text(duration_format_short(3665), "1:01:05");
	assert_text(duration_format_short(90061), "1-01:01:01");
}

TEST(times_are_local_and_waits_are_never_negative)
{
	setenv("TZ", "XXX-2", 1);
	tzset();
	assert_text(clock_format(61 * SECOND_US), "1970-01-01T02:01:01");
	assert_int_equal(clock_ms_until(1), 0);
	assert_in_range(clock_ms_until(clock_now_us() + 3600 * SECOND_US), 3000000, 3600000);
}

TEST(printable_text_cannot_drive_a_terminal)
{
	assert_text(text_printable("naïve 日本"), "naïve 日本");
	assert_text(text_printable("a\n\t\x1b[0m\x7f"), "a\\n\\t\\x1b[0m\\x7f");
	assert_text(text_printable("\xc2\x9b \xff \xe6\x97"), "\\xc2\\x9b \\xff \\xe6\\x97");
	g_autoptr(GString) reversed = g_string_append_unichar(g_string_new("a"), 0x202E);
	assert_text(text_printable(reversed->str), "a\\xe2\\x80\\xae");
}

TEST(normalizing_undoes_only_what_editors_add)
{
	GString *text = g_string_new("\xEF\xBB\xBFx\r\ny\rz\r");
	text_normalize(text);
	assert_text(g_string_free(text, FALSE), "x\ny\rz");
}

TEST(counts_are_run_length_encoded)
{
	assert_text(text_run_lengths((uint32_t[]){ 2, 2, 1, 2 }, 4), "2(x2),1,2");
	assert_text(text_run_lengths(NULL, 0), "");
}

TEST(random_text_differs)
{
	g_autofree char *first = text_random_hex(16);
	g_autofree char *second = text_random_hex(16);
	assert_int_equal(strspn(first, "0123456789abcdef"), 32);
	assert_string_not_equal(first, second);
}

TEST(a_system_error_names_its_cause_and_keeps_errno)
{
	g_autoptr(GError) error = NULL;
	errno = ENOENT;
	assert_false(fail_errno(&error, "cannot open %s", "x"));
	assert_int_equal(errno, ENOENT);
	assert_true(g_error_matches(error, SLIPWAY_ERROR, ERROR_SYSTEM));
	assert_string_equal(error->message, "cannot open x: No such file or directory");
}

TEST(a_code_from_a_newer_peer_has_no_sentence)
{
	assert_string_equal(error_slurm_text(ERROR_JOB_ID), "Invalid job id specified");
	assert_null(error_slurm_text(1000));
	assert_null(error_slurm_text(-1));
}

TEST(a_user_with_no_entry_goes_by_number)
{
	uint32_t uid = 1;
	assert_string_equal(user_name(0), "root");
	assert_string_equal(user_name(1987654321), "1987654321");
	assert_string_equal(group_name(1987654321), "1987654321");
	assert_true(user_parse("root", &uid));
	assert_int_equal(uid, 0);
	assert_true(user_parse("1987654321", &uid));
	assert_int_equal(uid, 1987654321);
	assert_false(user_parse("no such user", &uid));
}
