/* The values in the job, step and accounting tables. */
#include <signal.h>
#include <sys/wait.h>

#include "cmd_records.h"
#include "format/common.h"
#include "wire/job_line.h"

POOL_TEST(no_table_has_a_name_or_a_letter_twice)
{
	const field *tables[] = { job_fields, step_fields, accounting_fields, node_fields };
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		for (const field *each = tables[i]; each->name; each++) {
			assert_ptr_equal(field_by_name(tables[i], each->name), each);
			if (each->letter)
				assert_ptr_equal(field_by_letter(tables[i], each->letter), each);
		}
	}
}

static void assert_every_field_prints(const field *table, row at)
{
	for (const field *each = table; each->name; each++)
		assert_non_null(field_text(each, &at, field_value(each, &at)));
}

POOL_TEST(every_field_copes_with_a_bare_record)
{
	JobRecord *job = started_job(pool, 7, AT(0), 0);
	row waiting = { &queue_style, pool, AT(100), pending_job(pool, 8, "x") };
	row step = { &queue_style, pool, AT(100), job, add_step(pool, job, 0) };
	assert_every_field_prints(job_fields, waiting);
	assert_every_field_prints(accounting_fields, waiting);
	assert_every_field_prints(step_fields, step);
	assert_every_field_prints(accounting_fields, step);
}

POOL_TEST(a_running_job_counts_down_to_its_limit)
{
	JobRecord *job = started_job(pool, 7, AT(10), 0);
	assert_text(queue_line(pool, job, "%M %L %e"), "1:30 UNLIMITED N/A");
	job->time_limit_s = 3600;
	assert_text(queue_line(pool, job, "%l %L %e"), "1:00:00 58:30 2030-01-02T13:00:10");
	job->time_limit_s = 60;
	assert_text(queue_line(pool, job, "%L"), "0:00");
}

POOL_TEST(a_pending_jobs_start_is_known_only_from_begin)
{
	JobRecord *job = pending_job(pool, 7, "x");
	assert_text(queue_line(pool, job, "%S %R"), "N/A (Resources)");
	job->eligible_us = AT(3600);
	assert_text(queue_line(pool, job, "%S"), "2030-01-02T13:00:00");
}

POOL_TEST(a_completing_job_has_its_outcome_in_accounting_only)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(5));
	job->state = JOB_COMPLETING;
	job->outcome = JOB_FAILED;
	job->wait_status = W_EXITCODE(42, 0);
	assert_text(queue_line(pool, job, "%T"), "COMPLETING");
	assert_text(accounting_line(pool, job, NULL, "State,ExitCode"), "FAILED|42:0");
}

POOL_TEST(the_signal_of_a_cancel_is_on_the_steps_line)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(5));
	job->state = JOB_CANCELLED;
	StepRecord *batch = add_step(pool, job, STEP_BATCH);
	job->wait_status = job->derived_wait_status = batch->wait_status = SIGTERM;
	message_set(job, cancelled_by, 1000);
	message_set(batch, cancelled_by, 1000);
	assert_text(accounting_line(pool, job, NULL, "State,ExitCode"), "CANCELLED by 1000|0:0");
	assert_text(accounting_line(pool, job, batch, "State,ExitCode"), "CANCELLED|0:15");
}

POOL_TEST(a_withdrawn_job_keeps_its_clients_signal)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(0));
	job->state = JOB_CANCELLED;
	job->wait_status = SIGINT;
	message_set(job, cancelled_by, 1000);
	assert_text(accounting_line(pool, job, NULL, "ExitCode"), "0:2");
}

POOL_TEST(a_job_that_never_ran_has_no_start_and_no_nodes)
{
	JobRecord *job = pending_job(pool, 7, "x");
	assert_text(accounting_line(pool, job, NULL, "Start,End"), "Unknown|Unknown");
	job->state = JOB_CANCELLED;
	job->end_us = AT(5);
	assert_text(accounting_line(pool, job, NULL, "Start,Elapsed,NodeList,AllocTRES,Reserved"),
		    "None|00:00:00|None assigned||00:00:05");
}

POOL_TEST(the_explanation_stays_out_of_the_one_word_reason)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(1));
	job->state = JOB_FAILED;
	job->reason = REASON_LAUNCH_FAILURE;
	job->explanation = "cannot open /x";
	assert_text(queue_line(pool, job, "%r %R"),
		    "JobLaunchFailure (JobLaunchFailure, cannot open /x)");
	assert_text(accounting_line(pool, job, NULL, "SystemComment"), "cannot open /x");
}

POOL_TEST(components_are_named_after_their_leader)
{
	JobRecord *job = started_job(pool, 49, AT(0), 0);
	job->het_leader = 48;
	job->het_offset = 1;
	assert_text(queue_line(pool, job, "%i %A"), "48+1 49");
	assert_text(accounting_line(pool, job, add_step(pool, job, 3), "JobID,JobIDRaw"),
		    "48+1.3|49.3");
}

POOL_TEST(the_batch_script_is_the_first_step)
{
	JobRecord *job = started_job(pool, 7, AT(0), 0);
	add_step(pool, job, 10);
	add_step(pool, job, STEP_BATCH);
	add_step(pool, job, 2);
	job_sort_steps(job);
	assert_int_equal(job->steps[0]->id, STEP_BATCH);
	assert_int_equal(job->steps[1]->id, 2);
}

POOL_TEST(a_jobs_cpu_time_is_the_sum_of_its_steps)
{
	JobRecord *job = started_job(pool, 7, AT(0), AT(5));
	StepRecord *first = add_step(pool, job, 0);
	first->usage->user_us = 61250000;
	Extreme peak = { MESSAGE_OF(extreme), .value = 1234 };
	first->usage->rss_kb = &(Tally){ MESSAGE_OF(tally), 1234, &peak, &peak };
	message_set(first->usage, tasks, 1);
	add_step(pool, job, 1)->usage->system_us = 3600 * SECOND_US;
	assert_text(accounting_line(pool, job, NULL, "UserCPU,SystemCPU,TotalCPU,MaxRSS"),
		    "01:01.250|01:00:00|01:01:01|");
	assert_text(accounting_line(pool, job, first, "TotalCPU,MaxRSS,ConsumedEnergy"),
		    "01:01.250|1234K|");
}

POOL_TEST(requested_memory_is_a_total)
{
	JobRecord *job = pending_job(pool, 7, "x");
	job->nodes = 2;
	job->cpus = 6;
	job->spec->shape->gpus_per_node = 1;
	message_set(job, memory_mb, 512);
	assert_text(accounting_line(pool, job, NULL, "ReqMem"), "1G");
	job->memory_per_cpu = true;
	assert_text(accounting_line(pool, job, NULL, "ReqTRES"),
		    "billing=6,cpu=6,gres/gpu=2,mem=3G,node=2");
}

POOL_TEST(sizes_change_unit_only_when_exact_unless_told)
{
	cell_style style = { 0 };
	row at = { &style, pool };
	assert_string_equal(cell_size(&at, 1536, 'M').text, "1.50G");
	assert_string_equal(cell_size(&at, 16000, 'M').text, "16000M");
	assert_string_equal(cell_size(&at, UINT64_C(2) << 20, 'K').text, "2G");
	style.keep_units = true;
	assert_string_equal(cell_size(&at, 2048, 'M').text, "2048M");
	style.unit = 'G';
	assert_string_equal(cell_size(&at, 100, 'M').text, "0.10G");
	style.unit = 'K';
	assert_string_equal(cell_size(&at, 2, 'M').text, "2048K");
}

POOL_TEST(times_follow_slurm_time_format)
{
	const int64_t day_s = 86400;
	cell_style style = queue_style;
	row at = { &style, pool, AT(0) };
	style.time_format = "%s";
	assert_string_equal(cell_time(&at, AT(1)).text, "1893585601");
	assert_string_equal(cell_time(&at, 0).text, "N/A");
	style.time_format = "standard";
	assert_string_equal(cell_time(&at, AT(1)).text, "2030-01-02T12:00:01");
	style.time_format = "relative";
	assert_string_equal(cell_time(&at, AT(1)).text, "12:00:01");
	assert_string_equal(cell_time(&at, AT(-day_s)).text, "Ystday 12:00");
	assert_string_equal(cell_time(&at, AT(day_s / 2)).text, "Tomorr 00:00");
	assert_string_equal(cell_time(&at, AT(3 * day_s)).text, "Sat 12:00");
	assert_string_equal(cell_time(&at, AT(-3 * day_s)).text, "30 Dec 12:00");
	assert_string_equal(cell_time(&at, AT(400 * day_s)).text, "6 Feb 2031");
}

POOL_TEST(a_long_list_of_tasks_is_cut_as_the_style_says)
{
	JobRecord *job = array_part(pool, pending_job(pool, 2, "x"), 2, "[1-100:3,200]");
	job->array->throttle = 3;
	assert_text(queue_line(pool, job, "%K"),
		    "1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,...%3");
	cell_style style = { .task_list_length = "20" };
	row at = { &style, pool, AT(0), job };
	assert_string_equal(array_id(&at).text, "2_[1,4,7,10,13,16,1...%3]");
	style.task_list_length = "0";
	const char *whole = array_tasks(&at).text;
	assert_true(g_str_has_suffix(whole, ",97,100,200%3"));
}

POOL_TEST(the_clock_stands_still_while_a_job_is_suspended)
{
	JobRecord *job = started_job(pool, 7, AT(10), 0);
	StepRecord *step = add_step(pool, job, 0);
	job->time_limit_s = 600;
	job->state = JOB_SUSPENDED;
	job->suspended_us = 20 * SECOND_US;
	job->suspended_since_us = AT(70);
	assert_text(queue_line(pool, job, "%t %M %L %e"), "S 0:40 9:20 2030-01-02T12:11:00");
	assert_text(accounting_line(pool, job, step, "State,Elapsed,Suspended"),
		    "SUSPENDED|00:01:00|00:00:30");
}

POOL_TEST(a_waiting_job_shows_the_schedulers_plan)
{
	JobRecord *job = pending_job(pool, 7, "x");
	job->time_limit_s = 60;
	job->planned_start_us = AT(3600);
	job->planned_nodelist = "n[1-2]";
	assert_text(queue_line(pool, job, "%S %e %Y"),
		    "2030-01-02T13:00:00 2030-01-02T13:01:00 n[1-2]");
}

POOL_TEST(a_line_has_all_that_the_brief_fields_need)
{
	JobRecord *jobs[] = { pending_job(pool, 5, "x"), started_job(pool, 6, AT(10), 0),
			      array_part(pool, pending_job(pool, 7, "y"), 7, "[1-3]") };
	jobs[1]->het_offset = jobs[1]->uid = 1;
	jobs[1]->het_leader = 5;
	jobs[1]->time_limit_s = 600;
	jobs[1]->suspended_us = 20 * SECOND_US;
	JobPage page = { MESSAGE_OF(job_page), .lines = (JobLine * [G_N_ELEMENTS(jobs)]){ 0 } };
	for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
		job_line_add(&page, jobs[i], pool);
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	job_line_read(&page, pool, lines);
	for (const field *each = job_fields; each->name; each++) {
		for (size_t i = 0; each->flags & FIELD_BRIEF && i < G_N_ELEMENTS(jobs); i++) {
			row whole = { &queue_style, pool, AT(100), jobs[i] };
			row brief = { &queue_style, pool, AT(100), lines->pdata[i] };
			assert_string_equal(field_text(each, &brief, field_value(each, &brief)),
					    field_text(each, &whole, field_value(each, &whole)));
		}
	}
}
