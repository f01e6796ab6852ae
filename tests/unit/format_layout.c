/* The format languages, alignment and sorting. */
#include "cmd_records.h"
#include "format/order.h"

static char *named(arena *pool, const JobRecord *job, const char *format)
{
	return line_of(layout_from_names(job_fields, format, NULL),
		       (row){ &queue_style, pool, AT(100), job });
}

static char *ruled(arena *pool, const JobRecord *job, const char *format)
{
	return line_of(layout_from_list(accounting_fields, format, NULL, true, NULL),
		       (row){ &accounting_style, pool, AT(100), job });
}

POOL_TEST(letters_pad_align_and_cut)
{
	JobRecord *job = pending_job(pool, 7, "abcdefgh");
	assert_text(queue_line(pool, job, " %j|%4j|%.4j|%10j|%.10j|"),
		    " abcdefgh|abcd|abcd|abcdefgh  |  abcdefgh|");
	assert_text(header_of(layout_from_letters(job_fields, "%.7i %3j^%t", NULL)),
		    "  JOBID NAM^ST");
}

POOL_TEST(a_doubled_percent_sign_is_one)
{
	assert_text(queue_line(pool, pending_job(pool, 7, "x"), "%%i|%%T"), "7|PENDING");
}

POOL_TEST(names_default_to_twenty_columns_and_a_bare_suffix_to_none)
{
	JobRecord *job = pending_job(pool, 7, "abc");
	assert_text(named(pool, job, "NAME,statecompact:.4x"), "abc                   PDx");
	assert_text(named(pool, job, "Name:\x1f,JobID:\x1f,State:"), "abc\x1f"
								     "7\x1fPENDING");
}

POOL_TEST(a_ruled_table_marks_cut_text_but_not_times)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(61));
	assert_text(ruled(pool, job, "JobID%-3,JobName%4,Start%10,Elapsed%2"),
		    "7   sta+ 2030-01-02 00:01:01 ");
	assert_text(
		header_of(layout_from_list(accounting_fields, "jobid,part%3", NULL, true, NULL)),
		"JobID        Par \n------------ --- ");
}

POOL_TEST(a_delimited_table_ignores_widths)
{
	row at = { &accounting_style, pool, AT(0), pending_job(pool, 7, "abcdefgh") };
	assert_text(
		line_of(layout_from_list(accounting_fields, "JobID,JobName%2", "::", true, NULL),
			at),
		"7::abcdefgh::");
}

POOL_TEST(a_users_text_cannot_forge_a_line_or_drive_the_terminal)
{
	JobRecord *job = pending_job(pool, 7, "a\nb\x1b[2J\xff");
	assert_text(queue_line(pool, job, "%j"), "a\\nb\\x1b[2J\\xff");
	assert_text(queue_line(pool, job, "%16j|"), "a\\nb\\x1b[2J\\xff |");
}

POOL_TEST(widths_count_terminal_columns)
{
	assert_text(queue_line(pool, pending_job(pool, 7, "größe"), "%3j|%.6j"), "grö| größe");
	assert_text(queue_line(pool, pending_job(pool, 7, "計算"), "%3j|%5j|"), "計 |計算 |");
}

POOL_TEST(bad_formats_are_refused_by_name)
{
	g_autoptr(GError) error = NULL;
	assert_null(layout_from_names(job_fields, "Name,Colour:5", &error));
	assert_string_equal(error->message, "Invalid job format specification: Colour:5");
	assert_null(layout_from_names(job_fields, "Name:99999999999", NULL));
	assert_null(layout_from_letters(job_fields, "%i %.5", NULL));
	assert_null(layout_from_letters(job_fields, "%-5i", NULL));
	assert_null(layout_from_letters(job_fields, "%99999999999i", NULL));
	assert_null(layout_from_list(accounting_fields, "State%x", NULL, true, NULL));
	assert_null(layout_from_list(accounting_fields, "%5", NULL, true, NULL));
	assert_null(layout_from_list(accounting_fields, ",", NULL, true, NULL));
	assert_null(order_parse(job_fields, "P,-", NULL));
	assert_null(order_parse(job_fields, "?", NULL));
}

static char *sorted_ids(arena *pool, JobRecord **jobs, size_t count, const char *keys)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
	for (size_t i = 0; i < count; i++)
		g_array_append_val(rows, ((row){ &queue_style, pool, AT(100), jobs[i] }));
	g_autoptr(GArray) order = order_parse(job_fields, keys, NULL);
	order_sort(order, rows);
	GString *ids = g_string_new(NULL);
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(ids, "%s%u", i ? " " : "",
				       g_array_index(rows, row, i).job->id);
	return g_string_free(ids, FALSE);
}

POOL_TEST(rows_sort_by_value_and_ties_stay)
{
	JobRecord *jobs[] = { started_job(pool, 9, AT(5), 0), pending_job(pool, 10, "a"),
			      started_job(pool, 11, AT(1), 0) };
	jobs[0]->time_limit_s = 600;
	jobs[2]->time_limit_s = 540;
	jobs[0]->nodelist = "n10";
	jobs[2]->nodelist = "n2";
	assert_text(sorted_ids(pool, jobs, 3, "-i"), "11 10 9");
	assert_text(sorted_ids(pool, jobs, 3, "t"), "10 9 11");
	assert_text(sorted_ids(pool, jobs, 3, "+t,-i"), "10 11 9");
	assert_text(sorted_ids(pool, jobs, 3, "l"), "11 9 10");
	assert_text(sorted_ids(pool, jobs, 3, "N"), "10 11 9");
	assert_text(sorted_ids(pool, jobs, 3, "-StartTime"), "10 9 11");
}
