/* Backfill, the plan, and the promise that the head of the queue is not delayed. */
#include "core_bench.h"

#include "core/internal.h"
#include "core/sched/scheduler.h"

static Shape *const whole_cluster = SHAPE(4, 4, .exclusive = true);
static Shape *const three_nodes = SHAPE(3, 3, .exclusive = true);

static void configure(bench *self, policy_settings settings)
{
	scheduler_configure(self->core, &settings);
}

static job *submit_unscheduled(bench *self, JobSpec *request)
{
	return core_submit(self->core, &(submission){ 7, 7, OWNER_SCRIPT, &request, 1 }, NULL);
}

static int64_t planned_s(bench *self, const job *target)
{
	const expected_start *planned = scheduler_plan(self->core, target);
	return planned ? (planned->start_us - START_US) / SECOND_US : -1;
}

CORE_TEST(only_a_job_that_ends_in_time_jumps_the_queue)
{
	SUBMIT(self, .shape = three_nodes, .time_limit_s = 600);
	job *head = SUBMIT(self, .shape = whole_cluster, .time_limit_s = 600);
	assert_int_equal(SUBMIT(self, .time_limit_s = 601)->state, JOB_PENDING);
	assert_int_equal(SUBMIT(self, .time_limit_s = -1)->state, JOB_PENDING);
	assert_int_equal(SUBMIT(self, .time_limit_s = 600)->state, JOB_RUNNING);
	assert_int_equal(policy_reason(self->core, head), REASON_RESOURCES);
	configure(self, (policy_settings){ .backfill = BACKFILL_NONE });
	assert_int_equal(SUBMIT(self, .time_limit_s = 1)->state, JOB_PENDING);
}

CORE_TEST(a_long_job_gets_what_the_head_will_not_need)
{
	SUBMIT(self, .shape = SHAPE(3, 3, .exclusive = true, .nodelist = "n[2-4]"),
	       .time_limit_s = 600);
	SUBMIT(self, .shape = three_nodes, .time_limit_s = 600);
	/* The head would take n1 first, but does as well without it. */
	assert_text(layout_of(SUBMIT(self, .shape = SHAPE(.tasks = 4), .time_limit_s = -1)),
		    "n1:4");
}

CORE_TEST(memory_and_gpus_are_kept_as_cpus_are)
{
	Shape *hungry = SHAPE(.gpus_per_node = 2, .has_memory_mb = true, .memory_mb = 800,
			      .nodelist = "n1");
	SUBMIT(self, .shape = SHAPE(.gpus_per_node = 1, .nodelist = "n1"), .time_limit_s = 600);
	SUBMIT(self, .shape = hungry);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(.gpus_per_node = 1, .nodelist = "n1"))->state,
			 JOB_PENDING);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(.has_memory_mb = true, .memory_mb = 201,
						     .nodelist = "n1"))
				 ->state,
			 JOB_PENDING);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(.has_memory_mb = true, .memory_mb = 200,
						     .nodelist = "n1"))
				 ->state,
			 JOB_RUNNING);
}

CORE_TEST(a_wait_for_a_type_of_gpu_is_explained_by_that_type)
{
	node_size mixed = { 4, 1, 1, .memory_mb = 1000 };
	gpus_set(&mixed, "gpu:a100:1,gpu:v100:1");
	core_put_node(self->core, &(node_terms){ "n1", &mixed });
	Shape *a100 = SHAPE(.gpus_per_node = 1, .gpu_types = "a100");
	SUBMIT(self, .shape = a100);
	g_autofree char *why = scheduler_explain(self->core, SUBMIT(self, .shape = a100));
	assert_non_null(strstr(why, "n1 has 3 CPU(s) and 1 GPU(s) and 0 gres/gpu:a100 free."));
}

CORE_TEST(a_gap_goes_to_the_job_that_only_just_fits_and_then_to_the_shortest)
{
	Shape *one_node = SHAPE(.tasks = 4);
	SUBMIT(self, .shape = three_nodes, .time_limit_s = 600);
	job *filler = SUBMIT(self, .shape = one_node, .time_limit_s = 600);
	SUBMIT(self, .shape = whole_cluster);
	job *oldest = SUBMIT(self, .shape = one_node, .time_limit_s = 300);
	job *shortest = SUBMIT(self, .shape = one_node, .time_limit_s = 50);
	job *tight = SUBMIT(self, .shape = one_node, .time_limit_s = 550);
	SUBMIT(self, .shape = one_node, .time_limit_s = 100);
	pass_time(self, 10);
	end_script(self, filler, 0);
	assert_int_equal(tight->state, JOB_RUNNING);
	end_script(self, tight, 0);
	assert_int_equal(shortest->state, JOB_RUNNING);
	configure(self, (policy_settings){ .backfill = BACKFILL_PRIORITY });
	end_script(self, shortest, 0);
	assert_int_equal(oldest->state, JOB_RUNNING);
}

CORE_TEST(with_no_time_limits_cpu_jobs_pass_a_job_that_waits_for_a_gpu)
{
	Shape *trainer = SHAPE(.cpus_per_task = 2, .gpus_per_node = 2, .nodelist = "n1");
	job *first = SUBMIT(self, .shape = trainer);
	job *second = SUBMIT(self, .shape = trainer);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(.tasks = 2, .nodelist = "n1"))->state,
			 JOB_RUNNING);
	end_script(self, first, 0);
	assert_int_equal(second->state, JOB_RUNNING);
}

CORE_TEST(with_no_time_limits_a_wide_job_gets_whichever_node_empties)
{
	job *holders[NODE_COUNT];
	for (guint i = 0; i < NODE_COUNT; i++)
		holders[i] = SUBMIT(self, .shape = SHAPE(.nodelist = node_at(self, i)->name));
	job *wide = SUBMIT(self, .shape = SHAPE(.cpus_per_task = 4));
	assert_int_equal(SUBMIT(self, .name = "job")->state, JOB_PENDING);
	assert_int_equal(planned_s(self, wide), -1);
	assert_int_equal(SUBMIT(self, .time_limit_s = 60)->state, JOB_RUNNING);
	end_script(self, holders[2], 0);
	assert_text(layout_of(wide), "n3:1");
}

CORE_TEST(nothing_is_planned_beyond_the_end_of_a_nest)
{
	self->core->settings.end_us = START_US + 600 * SECOND_US;
	configure(self, (policy_settings){ 0 });
	assert_int_equal(SUBMIT(self, .shape = three_nodes)->run.time_limit_s, 600);
	assert_int_equal(planned_s(self, SUBMIT(self, .shape = SHAPE(4, 4, .tasks = 16))), -1);
	assert_int_equal(SUBMIT(self, .time_limit_s = -1)->state, JOB_PENDING);
	assert_int_equal(SUBMIT(self, .time_limit_s = 6000)->state, JOB_RUNNING);
}

CORE_TEST(a_head_is_planned_around_those_before_it)
{
	SUBMIT(self, .shape = SHAPE(.tasks = 4, .nodelist = "n1"), .time_limit_s = 100);
	SUBMIT(self, .shape = SHAPE(.tasks = 4, .nodelist = "n1"), .time_limit_s = 100);
	job *second = SUBMIT(self, .shape = whole_cluster, .time_limit_s = 100);
	assert_int_equal(SUBMIT(self, .time_limit_s = 201)->state, JOB_PENDING);
	assert_int_equal(SUBMIT(self, .time_limit_s = 200)->state, JOB_RUNNING);
	assert_int_equal(planned_s(self, second), 200);
}

CORE_TEST(time_min_lowers_a_limit_to_fit_a_gap)
{
	SUBMIT(self, .shape = three_nodes, .time_limit_s = 600);
	SUBMIT(self, .shape = whole_cluster);
	job *too_long = SUBMIT(self, .time_limit_s = 3600, .time_min_s = 601);
	job *flexible = SUBMIT(self, .time_limit_s = 3600, .time_min_s = 60);
	assert_int_equal(too_long->state, JOB_PENDING);
	assert_int_equal(job_time_limit_s(too_long), 3600);
	assert_int_equal(flexible->state, JOB_RUNNING);
	assert_int_equal(flexible->run.time_limit_s, 600);
}

CORE_TEST(the_plan_follows_the_time_limits)
{
	SUBMIT(self, .shape = whole_cluster, .time_limit_s = 100);
	job *tasks = SUBMIT(self, .shape = three_nodes, .time_limit_s = 50, .array = "1-3");
	job *last = SUBMIT(self, .shape = whole_cluster, .time_limit_s = 10);
	job *filler = SUBMIT(self, .time_limit_s = 20);
	job *later = SUBMIT(self, .time_limit_s = 20, .begin_us = START_US + 900 * SECOND_US);
	assert_int_equal(planned_s(self, tasks), 100);
	assert_int_equal(planned_s(self, filler), 100);
	assert_string_equal(scheduler_plan(self->core, filler)->nodelist, "n4");
	assert_int_equal(planned_s(self, last), 250);
	assert_int_equal(planned_s(self, later), 900);
	assert_int_equal(policy_reason(self->core, later), REASON_BEGIN_TIME);
}

CORE_TEST(a_long_queue_neither_slows_a_pass_nor_hides_a_job)
{
	SUBMIT(self, .shape = SHAPE(4, 4, .gpus_per_node = 2), .time_limit_s = 600);
	for (int i = 0; i < 5000; i++)
		submit_unscheduled(self, SPEC(.shape = SHAPE(.gpus_per_node = 1)));
	assert_int_equal(SUBMIT(self, .name = "job")->state, JOB_RUNNING);
	assert_int_equal(scheduler_stats(self->core)->last_examined, 2);
	for (int i = 1; i <= 5000; i++)
		submit_unscheduled(self,
				   SPEC(.shape = SHAPE(.gpus_per_node = 1), .time_limit_s = i));
	turn(self);
	assert_in_range(scheduler_stats(self->core)->last_examined, 1, 1010);
	assert_int_equal(SUBMIT(self, .user_name = "another")->state, JOB_RUNNING);
}

CORE_TEST(a_wait_for_licenses_blocks_no_nodes_and_comes_to_an_end)
{
	configure(self, (policy_settings){ .licenses = "a:2" });
	job *first = SUBMIT(self, .licenses = "a", .time_limit_s = 100);
	job *waiting = SUBMIT(self, .shape = whole_cluster, .licenses = "a:2");
	assert_int_equal(policy_reason(self->core, waiting), REASON_LICENSES);
	job *other = SUBMIT(self, .time_limit_s = 500);
	assert_int_equal(other->state, JOB_RUNNING);
	job *too_long = SUBMIT(self, .licenses = "a", .time_limit_s = 101);
	job *in_time = SUBMIT(self, .licenses = "a", .time_limit_s = 100);
	assert_int_equal(in_time->state, JOB_RUNNING);
	assert_int_equal(planned_s(self, waiting), 500);
	end_script(self, in_time, 0);
	end_script(self, first, 0);
	assert_int_equal(policy_reason(self->core, waiting), REASON_RESOURCES);
	assert_int_equal(too_long->state, JOB_PENDING);
	end_script(self, other, 0);
	assert_int_equal(waiting->state, JOB_RUNNING);
}

/* Returns how many passes there were until no more was due. */
static int finish_sweeps(bench *self)
{
	int passes = 0;
	for (; core_next_timer_us(self->core) < self->now_us + SECOND_US; passes++) {
		self->now_us = core_next_timer_us(self->core);
		pass_time(self, 0);
		assert_in_range(scheduler_stats(self->core)->last_examined, 1, 3010);
		assert_in_range(passes, 0, 20);
	}
	return passes;
}

CORE_TEST(unlike_jobs_do_not_hide_one_that_fits)
{
	SUBMIT(self, .shape = SHAPE(4, 4, .gpus_per_node = 2), .time_limit_s = 600);
	SUBMIT(self, .shape = SHAPE(4, 4, .tasks = 16, .gpus_per_node = 1), .time_limit_s = 600);
	for (int i = 1; i <= 3500; i++)
		submit_unscheduled(self,
				   SPEC(.shape = SHAPE(.gpus_per_node = 1), .time_limit_s = i));
	job *delays_the_head = SUBMIT(self, .time_limit_s = 6000);
	job *fits = SUBMIT(self, .time_limit_s = 60);
	finish_sweeps(self);
	assert_int_equal(fits->state, JOB_RUNNING);
	assert_int_equal(delays_the_head->state, JOB_PENDING);

	/* Events that keep coming do not hold a sweep back. */
	fits = SUBMIT(self, .time_limit_s = 60);
	for (int i = 1; i <= 4; i++) {
		SUBMIT(self, .shape = SHAPE(.gpus_per_node = 2), .time_limit_s = i);
		pass_time(self, 1);
	}
	assert_int_equal(fits->state, JOB_RUNNING);

	/* A full cluster needs none. */
	SUBMIT(self, .shape = SHAPE(.tasks = 10), .time_limit_s = 60);
	finish_sweeps(self);
	SUBMIT(self, .time_limit_s = 60);
	assert_int_equal(finish_sweeps(self), 0);
}

/* ---- Random workloads. Each is run twice: whole, and without the jobs behind one head. ---- */

#define WORKLOAD_JOBS 24

typedef struct {
	Shape shape;
	int64_t run_s, limit_s;
} work;

static work random_work(GRand *dice, bool limited)
{
	work made = { SHAPE__INIT, .run_s = g_rand_int_range(dice, 1, 40) };
	Shape *asked = &made.shape;
	asked->min_nodes = asked->max_nodes =
		g_rand_int_range(dice, 0, 3) ? 1 : g_rand_int_range(dice, 2, 5);
	asked->cpus_per_task = g_rand_int_range(dice, 1, 5);
	asked->gpus_per_node = g_rand_boolean(dice) ? 0 : g_rand_int_range(dice, 1, 3);
	asked->has_memory_mb = true;
	asked->memory_mb = g_rand_int_range(dice, 1, g_rand_boolean(dice) ? 200 : 1000);
	asked->exclusive = g_rand_int_range(dice, 0, 8) == 0;
	made.limit_s = limited ? made.run_s : -1;
	return made;
}

static void end_due_jobs(bench *self, const work *all)
{
	g_autoptr(GList) active = g_hash_table_get_keys(core_active_jobs(self->core));
	FOR_LIST (job *, each, active) {
		if (each->start_us + all[each->id - 1].run_s * SECOND_US <= self->now_us)
			core_finish(self->core, each, 0, false);
	}
	/* All of them give back their nodes before the scheduler runs. */
	for (effect next; core_next_effect(self->core, &next);)
		answer(self, &next);
}

/* When the first job that has to wait starts. Gives its number, and counts those that pass it. */
static int64_t start_of_head(const work *all, size_t count, size_t *head, uint64_t *passed)
{
	void *state = bench_new(1);
	bench *self = state;
	job *waiting = NULL;
	for (size_t i = 0; i < count; i++) {
		job *added = SUBMIT(self, .shape = (Shape *)&all[i].shape,
				    .time_limit_s = all[i].limit_s);
		if (!waiting && added->state == JOB_PENDING) {
			waiting = added;
			*head = i;
		}
	}
	g_assert(waiting);
	int64_t promised_s = planned_s(self, waiting);
	while (waiting->state == JOB_PENDING) {
		core_set_time(self->core, self->now_us += SECOND_US);
		end_due_jobs(self, all);
		turn(self);
	}
	int64_t start_s = (waiting->start_us - START_US) / SECOND_US;
	if (all->limit_s > 0)
		assert_int_equal(start_s, promised_s);
	*passed += scheduler_stats(self->core)->backfilled;
	bench_tear_down(&state);
	return start_s;
}

static void assert_head_is_not_delayed(bool limited)
{
	uint64_t passed = 0;
	for (guint32 seed = 1; seed <= 400; seed++) {
		g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
		work all[WORKLOAD_JOBS];
		for (size_t i = 0; i < WORKLOAD_JOBS; i++)
			all[i] = random_work(dice, limited);
		size_t head = 0;
		int64_t in_crowd_s = start_of_head(all, WORKLOAD_JOBS, &head, &passed);
		int64_t alone_s = start_of_head(all, head + 1, &head, &passed);
		if (in_crowd_s != alone_s)
			print_error("with the seed %u\n", seed);
		assert_int_equal(in_crowd_s, alone_s);
	}
	assert_true(passed > 100);
}

TEST(the_head_starts_as_planned_whatever_stands_behind_it)
{
	assert_head_is_not_delayed(true);
}

TEST(the_head_is_not_delayed_when_no_job_has_a_limit)
{
	assert_head_is_not_delayed(false);
}
