/* Arrays, dependencies, deadlines, suspension and mail, in the core. */
#include "core_bench.h"

#include <sys/wait.h>

#include "core/internal.h"
#include "core/job/array.h"
#include "core/sched/scheduler.h"

#define FAILURE W_EXITCODE(1, 0)

static job *task_of(const bench *self, uint32_t array, uint32_t task)
{
	const job_array *found = core_find_array(self->core, array);
	return found ? array_find_task(found, task) : NULL;
}

static guint record_count(const bench *self, uint32_t array)
{
	g_autoptr(GPtrArray) records = array_find_records(core_find_array(self->core, array), NULL);
	return records->len;
}

CORE_TEST(a_million_tasks_are_one_record_until_they_start)
{
	job *rest = SUBMIT(self, .array = "0-999999");
	assert_int_equal(record_count(self, 1), 17);
	assert_text(task_set_format(&rest->tasks), "16-999999");
	end_script(self, task_of(self, 1, 3), 0);
	assert_int_equal(task_of(self, 1, 16)->state, JOB_RUNNING);
	assert_int_equal(record_count(self, 1), 17);
	assert_null(SUBMIT(self, .array = "0-1000000"));
}

CORE_TEST(the_last_task_keeps_the_arrays_id)
{
	SUBMIT(self, .array = "4,7,9");
	assert_int_equal(task_of(self, 1, 4)->id, 2);
	assert_int_equal(task_of(self, 1, 7)->id, 3);
	assert_int_equal(task_of(self, 1, 9)->id, 1);
}

CORE_TEST(a_throttle_holds_across_the_records_of_an_array)
{
	job *rest = SUBMIT(self, .array = "1-6", .array_throttle = 2, .hold = true);
	job *apart = core_split_array(self->core, rest, TASK_SET_OF(5));
	core_hold(self->core, apart, false, false, NULL);
	core_hold(self->core, rest, false, false, NULL);
	turn(self);
	job_array *array = core_find_array(self->core, 1);
	assert_int_equal(array->active, 2);
	assert_int_equal(task_of(self, 1, 6)->reason, REASON_ARRAY_TASK_LIMIT);
	end_script(self, task_of(self, 1, 1), 0);
	assert_int_equal(array->active, 2);
	core_set_throttle(self->core, array, 0);
	turn(self);
	assert_int_equal(array->active, 5);
}

CORE_TEST(each_kind_of_dependency_follows_the_outcome)
{
	static const struct {
		const char *text;
		int wait_status;
		job_state then;
	} cases[] = {
		{ "afterok:", 0, JOB_RUNNING },
		{ "afterok:", FAILURE, JOB_PENDING },
		{ "afternotok:", 0, JOB_PENDING },
		{ "afternotok:", FAILURE, JOB_RUNNING },
		{ "afterany:", FAILURE, JOB_RUNNING },
		{ "", FAILURE, JOB_RUNNING },
		{ "aftercorr:", 0, JOB_RUNNING },
		{ "afterburstbuffer:", FAILURE, JOB_RUNNING },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		job *first = SUBMIT(self, .name = "first");
		g_autofree char *text = g_strdup_printf("%s%u", cases[i].text, first->id);
		job *second = SUBMIT(self, .dependency = text);
		assert_int_equal(second->reason, REASON_DEPENDENCY);
		assert_int_equal(job_eligible_us(second), 0);
		end_script(self, first, cases[i].wait_status);
		assert_int_equal(second->state, cases[i].then);
		assert_true(second->state == JOB_RUNNING ||
			    second->reason == REASON_DEPENDENCY_NEVER);
	}
}

CORE_TEST(after_counts_its_delay_from_the_start)
{
	job *first = SUBMIT(self, .hold = true);
	job *second = SUBMIT(self, .dependency = "after:1+2");
	pass_time(self, 1000);
	core_hold(self->core, first, false, false, NULL);
	turn(self);
	pass_time(self, 119);
	assert_int_equal(second->state, JOB_PENDING);
	pass_time(self, 1);
	assert_int_equal(second->state, JOB_RUNNING);
}

CORE_TEST(a_requeue_decides_no_dependency)
{
	job *first = SUBMIT(self, .name = "first");
	job *second = SUBMIT(self, .dependency = "afterok:1");
	core_requeue(self->core, first, false);
	turn(self);
	assert_int_equal(second->reason, REASON_DEPENDENCY);
	end_script(self, core_find_job(self->core, 1, NULL), 0);
	assert_int_equal(second->state, JOB_RUNNING);
}

CORE_TEST(a_dependency_on_an_array_means_all_of_it_or_one_task)
{
	SUBMIT(self, .array = "1-2");
	job *whole = SUBMIT(self, .dependency = "afterok:1");
	job *not_ok = SUBMIT(self, .dependency = "afternotok:1");
	job *one = SUBMIT(self, .dependency = "afterok:1_2");
	assert_text(dependency_format(whole->dependency), "afterok:1_*(unfulfilled)");
	end_script(self, task_of(self, 1, 2), 0);
	assert_int_equal(one->state, JOB_RUNNING);
	assert_int_equal(whole->reason, REASON_DEPENDENCY);
	end_script(self, task_of(self, 1, 1), FAILURE);
	assert_int_equal(whole->reason, REASON_DEPENDENCY_NEVER);
	assert_int_equal(not_ok->state, JOB_RUNNING);
}

CORE_TEST(aftercorr_goes_task_by_task)
{
	SUBMIT(self, .array = "1-4");
	end_script(self, task_of(self, 1, 2), 0);
	uint32_t id = SUBMIT(self, .array = "1-5", .dependency = "aftercorr:1")->id;
	assert_int_equal(task_of(self, id, 2)->state, JOB_RUNNING);
	end_script(self, task_of(self, 1, 3), FAILURE);
	end_script(self, task_of(self, 1, 4), 0);
	assert_int_equal(task_of(self, id, 1)->reason, REASON_DEPENDENCY);
	assert_int_equal(task_of(self, id, 3)->reason, REASON_DEPENDENCY_NEVER);
	assert_int_equal(task_of(self, id, 4)->state, JOB_RUNNING);
	end_script(self, task_of(self, 1, 1), 0);
	assert_int_equal(task_of(self, id, 1)->state, JOB_RUNNING);
	assert_int_equal(task_of(self, id, 5)->reason, REASON_DEPENDENCY_NEVER);
}

CORE_TEST(tasks_that_meet_an_aftercorr_share_a_record)
{
	SUBMIT(self, .array = "1-100");
	uint32_t id = SUBMIT(self, .array = "1-100", .dependency = "aftercorr:1", .hold = true)->id;
	uint32_t with_more = SUBMIT(self, .array = "1-100", .hold = true,
				    .dependency = "aftercorr:1,afterok:1_50")
				     ->id;
	for (uint32_t task = 1; task <= 60; task++) {
		end_script(self, task_of(self, 1, task), 0);
		assert_int_equal(record_count(self, with_more), 2);
		assert_int_equal(!task_of(self, with_more, task)->dependency, task >= 50);
	}
	assert_int_equal(record_count(self, id), 2);
	assert_null(task_of(self, id, 60)->dependency);
	assert_non_null(task_of(self, id, 61)->dependency);
	assert_non_null(task_of(self, with_more, 61)->dependency);
}

CORE_TEST(a_throttled_array_does_not_review_the_tasks_that_can_never_start)
{
	SUBMIT(self, .array = "1-200");
	uint32_t id =
		SUBMIT(self, .array = "1-200", .array_throttle = 1, .dependency = "aftercorr:1")
			->id;
	for (uint32_t task = 1; task <= 200; task++)
		end_script(self, task_of(self, 1, task), task <= 190 ? FAILURE : 0);
	assert_int_equal(task_of(self, id, 190)->reason, REASON_DEPENDENCY_NEVER);
	assert_in_range(g_hash_table_size(core_find_array(self->core, id)->ranges), 1, 2);
	for (uint32_t task = 191; task <= 200; task++) {
		const job *next = task_of(self, id, task);
		assert_int_equal(next->state, JOB_RUNNING);
		core_step_ended(self->core, next->allocs->node,
				&(step_report){ { next->id, 0, STEP_BATCH } });
		core_node_released(self->core, next->allocs->node, (work_key){ next->id }, NULL);
		assert_in_range(self->core->reviews->len, task < 200, 2);
		turn(self);
	}
}

CORE_TEST(a_throttle_costs_nothing_for_the_records_behind_it)
{
	job *rest = SUBMIT(self, .array = "1-200", .array_throttle = 2, .hold = true);
	for (uint32_t task = 1; task <= 200; task++)
		core_hold(self->core, core_split_array(self->core, rest, TASK_SET_OF(task)), false,
			  false, NULL);
	turn(self);
	for (uint32_t ended = 0; ended < 200; ended++) {
		g_autoptr(GList) active = g_hash_table_get_keys(core_active_jobs(self->core));
		assert_int_equal(g_list_length(active), MIN(200 - ended, 2));
		assert_int_equal(scheduler_stats(self->core)->queued, 0);
		const job *next = active->data;
		core_step_ended(self->core, next->allocs->node,
				&(step_report){ { next->id, 0, STEP_BATCH } });
		core_node_released(self->core, next->allocs->node, (work_key){ next->id }, NULL);
		assert_in_range(self->core->reviews->len, 0, 16);
		turn(self);
	}
}

CORE_TEST(a_hopeless_task_does_not_copy_a_long_dependency)
{
	SUBMIT(self, .array = "1-2");
	g_autoptr(GString) text = g_string_new("aftercorr:1,afterok");
	for (int i = 0; i < 100; i++)
		g_string_append_printf(text, ":%u", SUBMIT(self, .hold = true)->id);
	uint32_t id = SUBMIT(self, .array = "1-2", .dependency = text->str)->id;
	end_script(self, task_of(self, 1, 1), FAILURE);
	assert_int_equal(task_of(self, id, 1)->reason, REASON_DEPENDENCY_NEVER);
	assert_text(dependency_format(task_of(self, id, 1)->dependency), "aftercorr:1_*(failed)");
	assert_int_equal(task_of(self, id, 2)->dependency->count, 101);
}

CORE_TEST(aftercorr_of_two_arrays_waits_for_both_counterparts)
{
	uint32_t first = SUBMIT(self, .array = "1-4")->id;
	uint32_t second = SUBMIT(self, .array = "1-3")->id;
	end_script(self, task_of(self, first, 1), 0);
	end_script(self, task_of(self, second, 1), 0);
	g_autofree char *text = g_strdup_printf("aftercorr:%u:%u", first, second);
	uint32_t id = SUBMIT(self, .array = "1-4", .dependency = text)->id;
	assert_int_equal(task_of(self, id, 1)->state, JOB_RUNNING);
	for (uint32_t task = 2; task <= 4; task++)
		end_script(self, task_of(self, first, task), 0);
	/* Filed under its own task, it is not visited when another ends. */
	assert_int_equal((uint32_t)task_of(self, id, 3)->dependency->conditions[1].file, 3);
	end_script(self, task_of(self, second, 2), 0);
	assert_int_equal(task_of(self, id, 2)->state, JOB_RUNNING);
	assert_int_equal(task_of(self, id, 3)->reason, REASON_DEPENDENCY);
	assert_int_equal(task_of(self, id, 4)->reason, REASON_DEPENDENCY);
	end_script(self, task_of(self, second, 3), 0);
	assert_int_equal(task_of(self, id, 3)->state, JOB_RUNNING);
	assert_int_equal(task_of(self, id, 4)->state, JOB_RUNNING);
}

CORE_TEST(singletons_run_in_turn)
{
	job *first = SUBMIT(self, .name = "a");
	job *second = SUBMIT(self, .name = "a", .dependency = "singleton");
	job *third = SUBMIT(self, .name = "a", .dependency = "singleton");
	assert_int_equal(SUBMIT(self, .name = "b", .dependency = "singleton")->state, JOB_RUNNING);
	assert_int_equal(second->state, JOB_PENDING);
	end_script(self, first, FAILURE);
	assert_int_equal(second->state, JOB_RUNNING);
	assert_int_equal(third->state, JOB_PENDING);
	end_script(self, second, 0);
	assert_int_equal(third->state, JOB_RUNNING);
}

CORE_TEST(a_long_chain_falls_without_recursion)
{
	enum {
		LENGTH = 30000
	};
	job *first = SUBMIT(self, .name = "first");
	for (uint32_t id = 1; id < LENGTH; id++) {
		g_autofree char *text = g_strdup_printf("afterok:%u", id);
		SUBMIT(self, .dependency = text, .has_kill_on_invalid_dependency = true,
		       .kill_on_invalid_dependency = true);
	}
	end_script(self, first, FAILURE);
	assert_int_equal(final_state(self, LENGTH), JOB_CANCELLED);
}

CORE_TEST(bad_dependencies_are_refused)
{
	static const char *const cases[] = {
		"afterok",
		"afterok:",
		"afterok:1:",
		"afterok:x",
		"afterok:1,afterany:1?singleton",
		"afterok:9",
		"afterok:1_2",
		"before:1",
		"afterok:1+5",
		"afterok:1,",
	};
	job *first = SUBMIT(self, .hold = true);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(submit_one(self, OWNER_SCRIPT, SPEC(.dependency = (char *)cases[i]),
				       &error));
		assert_int_equal(error->code, ERROR_DEPENDENCY);
	}
	SUBMIT(self, .dependency = "afterok:1");
	SUBMIT(self, .dependency = "afterany:2");
	g_autoptr(GError) error = NULL;
	assert_false(core_update(
		self->core,
		&(job_update){ first, (JobSpec *[]){ SPEC(.dependency = "after:3") }, 1 }, &error));
	assert_int_equal(error->code, ERROR_CIRCULAR);
}

CORE_TEST(a_deadline_ends_a_wait_or_bounds_a_run)
{
	int64_t deadline_us = START_US + 100 * SECOND_US;
	SUBMIT(self, .deadline_us = deadline_us, .time_min_s = 101);
	assert_int_equal(final_state(self, 1), JOB_DEADLINE);
	assert_int_equal(SUBMIT(self, .deadline_us = deadline_us)->run.time_limit_s, 100);
	uint32_t id = SUBMIT(self, .deadline_us = deadline_us, .time_min_s = 60, .hold = true)->id;
	pass_time(self, 40);
	assert_non_null(core_find_job(self->core, id, NULL));
	pass_time(self, 1);
	assert_int_equal(final_state(self, id), JOB_DEADLINE);
}

CORE_TEST(a_suspended_job_lends_its_cpus_and_stops_its_clock)
{
	Shape *all = SHAPE(.min_nodes = 4, .tasks = 16);
	job *first = SUBMIT(self, .shape = all, .time_limit_s = 100);
	job *second = SUBMIT(self, .shape = all);
	job *third = SUBMIT(self, .shape = all);
	assert_true(core_suspend(self->core, first, true, NULL));
	pass_time(self, 500);
	assert_int_equal(second->state, JOB_RUNNING);
	assert_true(core_suspend(self->core, first, false, NULL));
	assert_int_equal(job_deadline_us(first), START_US + 600 * SECOND_US);
	end_script(self, second, 0);
	assert_int_equal(third->state, JOB_PENDING);
	end_script(self, first, 0);
	assert_int_equal(third->state, JOB_RUNNING);
}

CORE_TEST(an_array_mails_once_unless_it_asks_for_each_task)
{
	for (uint32_t each_task = 0; each_task <= MAIL_ARRAY_TASKS; each_task += MAIL_ARRAY_TASKS) {
		self->effects[EFFECT_MAIL] = 0;
		uint32_t id = SUBMIT(self, .array = "1-3",
				     .mail_events = MAIL_BEGIN | MAIL_END | each_task)
				      ->id;
		for (uint32_t task = 1; task <= 3; task++)
			end_script(self, task_of(self, id, task), 0);
		assert_int_equal(self->effects[EFFECT_MAIL], each_task ? 6 : 2);
	}
}

CORE_TEST(mail_about_the_time_limit_comes_once_for_each_mark)
{
	SUBMIT(self, .time_limit_s = 100, .mail_events = MAIL_TIME_LIMIT_50 | MAIL_TIME_LIMIT_90);
	static const unsigned sent_by_tenths[] = { 0, 0, 0, 0, 1, 1, 1, 1, 2, 2 };
	for (size_t i = 0; i < G_N_ELEMENTS(sent_by_tenths); i++) {
		pass_time(self, 10);
		assert_int_equal(self->effects[EFFECT_MAIL], sent_by_tenths[i]);
	}
}
