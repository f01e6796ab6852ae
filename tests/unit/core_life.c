/* How jobs and steps end, when nodes come and go and messages are late or repeated. */
#include "core_bench.h"

#include <sys/wait.h>

#define STEP(owner, ...)                                                                           \
	(step_request)                                                                             \
	{                                                                                          \
		owner, &(StepSpec)                                                                 \
		{                                                                                  \
			PROTOBUF_C_MESSAGE_INIT(&step_spec__descriptor), __VA_ARGS__               \
		}                                                                                  \
	}

static uint32_t start_step(bench *self, step_request request, GError **error)
{
	uint32_t id = UINT32_MAX;
	core_create_step(self->core, &request, 1, &id, error);
	turn(self);
	return id;
}

CORE_TEST(nodes_are_free_only_when_each_has_released)
{
	job *first = SUBMIT(self, .shape = SHAPE(4, 4, .exclusive = true));
	job *second = SUBMIT(self, .shape = SHAPE(4, 4));
	self->agents_answer = false;
	end_script(self, first, W_EXITCODE(3, 0));
	for (guint i = 0; i < NODE_COUNT; i++) {
		assert_int_equal(first->state, JOB_COMPLETING);
		assert_int_equal(second->state, JOB_PENDING);
		core_node_released(self->core, node_at(self, i), (work_key){ 1 }, NULL);
		turn(self);
	}
	assert_int_equal(final_state(self, 1), JOB_FAILED);
	assert_int_equal(second->state, JOB_RUNNING);
}

CORE_TEST(a_job_starts_at_its_begin_time)
{
	job *later = SUBMIT(self, .begin_us = START_US + 10 * SECOND_US);
	assert_int_equal(core_next_timer_us(self->core), later->begin_us);
	pass_time(self, 9);
	assert_int_equal(later->reason, REASON_BEGIN_TIME);
	pass_time(self, 1);
	assert_int_equal(later->state, JOB_RUNNING);
}

CORE_TEST(a_job_that_finished_in_time_unheard_is_no_timeout)
{
	job *target = SUBMIT(self, .shape = SHAPE(2, 2), .time_limit_s = 60);
	pass_time(self, 100);
	core_node_expired(self->core, node_at(self, 1), (work_key){ 1 }, false);
	assert_int_equal(target->state, JOB_RUNNING);
	end_script(self, target, 0);
	assert_int_equal(final_state(self, 1), JOB_COMPLETED);
}

CORE_TEST(a_script_that_its_agent_ended_is_a_timeout)
{
	job *target = SUBMIT(self, .time_limit_s = 60);
	end_step_on(self, target, STEP_BATCH, 0, 0, CAUSE_TIME_LIMIT);
	assert_int_equal(final_state(self, 1), JOB_TIMEOUT);
}

CORE_TEST(the_coming_limit_is_told_once_for_each_limit)
{
	job *target = SUBMIT(self, .time_limit_s = 600);
	pass_time(self, 550);
	pass_time(self, 1);
	assert_int_equal(self->effects[EFFECT_JOB_LIMIT_NEAR], 1);
	assert_true(core_update(self->core,
				&(job_update){ target, (JobSpec *[]){ SPEC(.time_limit_s = 1200) },
					       1, .resolves = true },
				NULL));
	pass_time(self, 500);
	assert_int_equal(self->effects[EFFECT_JOB_LIMIT_NEAR], 1);
	pass_time(self, 100);
	assert_int_equal(self->effects[EFFECT_JOB_LIMIT_NEAR], 2);
}

CORE_TEST(a_node_that_returns_gets_its_orders_again)
{
	job *target = SUBMIT(self, .name = "job");
	core_node_lost(self->core, node_at(self, 0));
	pass_time(self, 299);
	register_node(self, 0, "first");
	assert_int_equal(self->effects[EFFECT_ALLOCATE], 2);
	assert_int_equal(self->effects[EFFECT_GRANT], 1);
	pass_time(self, 1000);
	assert_int_equal(target->state, JOB_RUNNING);
	assert_int_equal(target->attempt, 0);
}

CORE_TEST(a_node_that_stays_away_fails_or_requeues_its_jobs)
{
	SUBMIT(self, .name = "job");
	SUBMIT(self, .has_requeue = true, .requeue = false);
	core_node_lost(self->core, node_at(self, 0));
	pass_time(self, 300);
	const job *again = core_find_job(self->core, 1, NULL);
	assert_int_equal(again->attempt, 1);
	assert_text(layout_of(again), "n2:1");
	assert_int_equal(final_state(self, 2), JOB_NODE_FAIL);
}

CORE_TEST(a_rebooted_node_never_starts_the_same_attempt_again)
{
	SUBMIT(self, .name = "job");
	core_node_lost(self->core, node_at(self, 0));
	register_node(self, 0, "second");
	assert_int_equal(self->effects[EFFECT_GRANT], 0);
	assert_int_equal(core_find_job(self->core, 1, NULL)->attempt, 1);
}

CORE_TEST(a_report_about_an_old_attempt_changes_nothing)
{
	core_requeue(self->core, SUBMIT(self, .name = "job"), false);
	turn(self);
	unsigned forgotten = self->effects[EFFECT_FORGET];
	end_step_on(self, &(job){ .id = 1 }, STEP_BATCH, 0, 0, CAUSE_NONE);
	assert_int_equal(core_find_job(self->core, 1, NULL)->state, JOB_RUNNING);
	assert_int_equal(self->effects[EFFECT_FORGET], forgotten + 1);
}

CORE_TEST(a_cancel_stops_a_requeue_that_is_under_way)
{
	job *target = SUBMIT(self, .name = "job");
	core_requeue(self->core, target, false);
	assert_true(core_cancel(self->core, target, true, 7, NULL));
	turn(self);
	assert_int_equal(final_state(self, 1), JOB_CANCELLED);
}

CORE_TEST(a_node_keeps_its_result_until_the_whole_step_has_ended)
{
	job *owner = SUBMIT(self, .shape = SHAPE(2, 2));
	uint32_t id = start_step(self, STEP(owner, .shape = SHAPE()), NULL);
	end_step_on(self, owner, id, 0, W_EXITCODE(2, 0), CAUSE_NONE);
	end_step_on(self, owner, id, 0, W_EXITCODE(2, 0), CAUSE_NONE);
	assert_int_equal(self->effects[EFFECT_FORGET], 0);
	end_step_on(self, owner, id, 1, 0, CAUSE_NONE);
	assert_int_equal(self->effects[EFFECT_FORGET], 2);
	assert_int_equal(owner->derived_wait_status, W_EXITCODE(2, 0));
}

CORE_TEST(an_srun_that_dies_after_its_tasks_leaves_a_completed_job)
{
	job *own = submit_one(self, OWNER_STEP, SPEC(), NULL);
	uint32_t id = start_step(self, STEP(own, .shape = SHAPE()), NULL);
	core_client_lost(self->core, own);
	end_step_on(self, own, id, 0, 0, CAUSE_NONE);
	assert_int_equal(final_state(self, 1), JOB_COMPLETED);
}

CORE_TEST(a_node_that_never_answers_is_given_up)
{
	self->agents_answer = false;
	submit_one(self, OWNER_CLIENT, SPEC(), NULL);
	pass_time(self, 60);
	const job *again = core_find_job(self->core, 1, NULL);
	assert_int_equal(again->failed_launches, 1);
	assert_int_not_equal(again->allocs[0].node->index, 0);
	assert_int_equal(self->effects[EFFECT_DISCONNECT], 1);
}

CORE_TEST(steps_share_cpus_only_when_they_overlap)
{
	job *owner = SUBMIT(self, .shape = SHAPE(.tasks = 2));
	step_request one = STEP(owner, .shape = SHAPE(.tasks = 1), .exact = true);
	start_step(self, one, NULL);
	uint32_t second = start_step(self, one, NULL);
	assert_text(bitset_format(&job_find_step(owner, second)->allocs->held.cpus), "1");
	g_autoptr(GError) busy = NULL;
	start_step(self, one, &busy);
	assert_int_equal(busy->code, ERROR_NODES_BUSY);
	g_autoptr(GError) never = NULL;
	start_step(self, STEP(owner, .shape = SHAPE(.tasks = 3)), &never);
	assert_int_equal(never->code, ERROR_TOO_MANY_CPUS);
	((StepSpec *)one.spec)->overlap = true;
	assert_int_equal(start_step(self, one, NULL), 2);
}

CORE_TEST(steps_on_one_node_never_share_a_port)
{
	job *first = SUBMIT(self, .shape = SHAPE(.nodelist = "n1"));
	job *second = SUBMIT(self, .shape = SHAPE(.nodelist = "n1"));
	job *apart = SUBMIT(self, .shape = SHAPE(.nodelist = "n2"));
	start_step(self, STEP(first, .shape = SHAPE(), .has_ports = true, .ports = 4), NULL);
	g_autoptr(GError) busy = NULL;
	start_step(self, STEP(second, .shape = SHAPE(), .has_ports = true), &busy);
	assert_int_equal(busy->code, ERROR_PORTS_BUSY);
	start_step(self, STEP(apart, .shape = SHAPE(), .has_ports = true), NULL);
	assert_text(bitset_format(&job_find_step(apart, 0)->ports), "100-101");
}
