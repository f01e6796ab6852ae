/* Job ids, filters and sacct's time window. */
#include "cmd/common/listing/listing.h"
#include "cmd/slurm/sacct/window.h"
#include "cmd_records.h"

POOL_TEST(ids_read_back_as_written)
{
	const char *ids[] = { "45",         "45.0", "45.batch",   "48+0",      "48+1.2",
			      "4294967295", "12_3", "12_3.batch", "12_[1-3,7]" };
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
		Target target;
		assert_true(target_parse(ids[i], &target));
		assert_text(target_format(&target), ids[i]);
	}
}

POOL_TEST(bad_ids_are_refused)
{
	const char *ids[] = { "",       "0",          "-1",           "x",
			      "45x",    "45.",        "45+",          "+1",
			      "45.x",   "4294967296", "1.4294967291", "45.0+1",
			      "12_",    "12_x",       "12_[1",        "12_[3-1]",
			      "12_1+1", "12+1_1",     "12_4000001",   "12_[1%]x" };
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
		assert_false(target_parse(ids[i], &(Target)TARGET__INIT));
}

static bool names(const char *ids, const JobRecord *job, const StepRecord *step)
{
	g_auto(job_filter) filter = { 0 };
	assert_true(filter_add_ids(&filter.ids, ids));
	return id_list_has(&filter.ids, job, step);
}

POOL_TEST(a_component_answers_to_its_leader_its_offset_and_its_own_id)
{
	JobRecord *job = pending_job(pool, 49, "x");
	job->het_leader = 48;
	job->het_offset = 1;
	assert_true(names("48", job, NULL));
	assert_true(names("48+1", job, NULL));
	assert_true(names("3,49", job, NULL));
	assert_false(names("48+0", job, NULL));
}

POOL_TEST(a_steps_id_names_that_step_alone)
{
	JobRecord *job = started_job(pool, 7, AT(0), 0);
	StepRecord *step = add_step(pool, job, 1);
	assert_true(names("7", job, step));
	assert_true(names("7.1", job, step));
	assert_false(names("7.0", job, step));
	assert_false(names("7.1", job, NULL));
}

POOL_TEST(tasks_answer_to_their_array_their_index_and_their_own_id)
{
	JobRecord *job = array_part(pool, started_job(pool, 14, AT(0), 0), 12, "3");
	StepRecord *step = add_step(pool, job, 0);
	const char *naming[] = { "12", "14", "12_3", "12_*", "12_[1,3-5%2]", "12_9,12_3,12_1" };
	for (size_t i = 0; i < G_N_ELEMENTS(naming); i++)
		assert_true(names(naming[i], job, NULL));
	assert_false(names("12_4,14_3,12_[0-8:2],12_3.0", job, NULL));
	assert_true(names("12_3.0", job, step));
	assert_false(names("12_4.0", job, step));
}

static char *trimmed(arena *pool, const char *ids)
{
	JobRecord *job = array_part(pool, pending_job(pool, 12, "x"), 12, "[4-999999]");
	job->array->throttle = 2;
	g_auto(job_filter) filter = { 0 };
	assert_true(filter_add_ids(&filter.ids, ids));
	assert_true(id_list_has(&filter.ids, job, NULL));
	id_list_trim(&filter.ids, job, pool);
	return queue_line(pool, job, "%i %A %F %K");
}

POOL_TEST(waiting_tasks_are_shown_as_far_as_they_were_asked_for)
{
	assert_text(trimmed(pool, "12,12_5"), "12_[4-999999%2] 12 12 4-999999%2");
	assert_text(trimmed(pool, "12_5"), "12_5 12 12 5");
	assert_text(trimmed(pool, "12_7,12_[1-5]"), "12_[4-5,7] 12 12 4-5,7");
}

POOL_TEST(the_task_that_keeps_the_arrays_id_is_named_apart_from_it)
{
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	job_filter_select(&(job_filter){ 0 }, array_part(pool, pending_job(pool, 12, "x"), 12, "9"),
			  targets, pool);
	assert_text(target_format(targets->pdata[0]), "12_9");
}

POOL_TEST(a_job_in_several_partitions_passes_for_each)
{
	JobRecord *job = pending_job(pool, 7, "x");
	job->partition = "short,long";
	g_auto(job_filter) filter = { 0 };
	flag_add_words(&filter.partitions, "lon");
	assert_false(job_filter_passes(&filter, job));
	flag_add_words(&filter.partitions, "long");
	assert_true(job_filter_passes(&filter, job));
}

POOL_TEST(an_empty_list_passes_no_job)
{
	JobRecord *job = pending_job(pool, 7, "x");
	g_auto(job_filter) filter = { 0 };
	assert_true(job_filter_passes(&filter, job));
	assert_true(filter_add_users(&filter.uids, ""));
	assert_false(job_filter_passes(&filter, job));
	assert_true(filter_add_states(&filter.states, ""));
	assert_false(state_set_has(&filter.states, job->state));
	assert_false(names("", job, NULL));
}

POOL_TEST(a_job_has_to_pass_every_part)
{
	JobRecord *job = started_job(pool, 7, AT(0), 0);
	job->nodelist = "n[1-3]";
	g_auto(job_filter) filter = { 0 };
	filter_add_names(&filter.names, "other,STARTED");
	flag_add_hosts(&filter.nodes, "n[3-9]");
	assert_true(job_filter_passes(&filter, job));
	flag_add_words(&filter.accounts, "physics");
	assert_false(job_filter_passes(&filter, job));
	job->spec->account = "physics";
	assert_true(job_filter_passes(&filter, job));
	job->nodelist = "n[1-2]";
	assert_false(job_filter_passes(&filter, job));
}

POOL_TEST(states_that_only_slurm_has_are_accepted)
{
	state_set states = { 0 };
	assert_true(filter_add_states(&states, "r,ST,preempted,Completing"));
	assert_int_equal(states.members, 1U << JOB_RUNNING | 1U << JOB_COMPLETING);
}

/* Whether sacct shows the job at AT(100). NULL is an option that was not given. */
static bool shows(const JobRecord *job, const char *ids, const char *states, int64_t start_us,
		  int64_t end_us)
{
	g_auto(job_filter) filter = { 0 };
	if (ids)
		filter_add_ids(&filter.ids, ids);
	if (states)
		filter_add_states(&filter.states, states);
	window when = { start_us, end_us };
	window_complete(&when, &filter, AT(100));
	return window_has(&when, &filter, job);
}

POOL_TEST(the_window_starts_at_midnight_unless_jobs_are_named)
{
	const int64_t midnight_s = INT64_C(-12) * 3600;
	JobRecord *job = started_job(pool, 7, AT(midnight_s - 9), AT(midnight_s));
	job->submit_us = job->eligible_us = job->start_us;
	assert_true(shows(job, NULL, NULL, WINDOW_UNSET, WINDOW_UNSET));
	job->end_us--;
	assert_false(shows(job, NULL, NULL, WINDOW_UNSET, WINDOW_UNSET));
	assert_true(shows(job, "7", NULL, WINDOW_UNSET, WINDOW_UNSET));
}

POOL_TEST(a_state_is_one_that_the_job_had_in_the_window)
{
	JobRecord *job = started_job(pool, 7, AT(10), AT(20) + 5);
	assert_true(shows(job, NULL, "PD", AT(5), WINDOW_UNSET));
	assert_false(shows(job, NULL, "R", AT(5), WINDOW_UNSET));
	assert_true(shows(job, NULL, "R", AT(5), AT(15)));
	assert_false(shows(job, NULL, "CD", AT(5), AT(15)));
	assert_true(shows(job, NULL, "CD", AT(5), AT(20)));
	assert_false(shows(job, NULL, "F", AT(5), AT(20)));
	assert_false(shows(job, NULL, "R,CD", WINDOW_UNSET, WINDOW_UNSET));
	assert_true(shows(job, "7", "CD", WINDOW_UNSET, WINDOW_UNSET));
}

POOL_TEST(a_held_job_is_shown_only_by_id)
{
	JobRecord *job = pending_job(pool, 7, "x");
	assert_true(shows(job, NULL, NULL, WINDOW_UNSET, WINDOW_UNSET));
	job->eligible_us = 0;
	assert_false(shows(job, NULL, NULL, WINDOW_UNSET, WINDOW_UNSET));
	assert_true(shows(job, "7", NULL, WINDOW_UNSET, WINDOW_UNSET));
}

POOL_TEST(truncating_counts_only_the_time_in_the_window)
{
	JobRecord *job = started_job(pool, 7, AT(10), 0);
	window_truncate(&(window){ AT(30), AT(50) }, job, AT(100));
	assert_text(accounting_line(pool, job, NULL, "ElapsedRaw"), "20");
}
