/* Which nodes and CPUs jobs get, and in which order. The layouts are those that Slurm gives. */
#include "core_bench.h"

#include "core/select/layout.h"

CORE_TEST(tasks_are_laid_out_as_slurm_does)
{
	const struct {
		JobSpec *request;
		const char *layout;
	} cases[] = {
		{ SPEC(), "n1:1" },
		{ SPEC(.shape = SHAPE(.tasks = 5)), "n1:4 n2:1" },
		{ SPEC(.shape = SHAPE(2, 2, .tasks = 4)), "n1:3 n2:1" },
		{ SPEC(.shape = SHAPE(3, 3, .tasks = 7)), "n1:4 n2:2 n3:1" },
		{ SPEC(.shape = SHAPE(2, 2, .tasks = 3, .cpus_per_task = 2)), "n1:2 n2:1" },
		{ SPEC(.shape = SHAPE(2, 4)), "n1:1 n2:1 n3:1 n4:1" },
		{ SPEC(.shape = SHAPE(3, 3, .tasks = 2)), "n1:1 n2:1" },
		{ SPEC(.shape = SHAPE(.tasks = 6, .tasks_per_node = 3)), "n1:3 n2:3" },
		{ SPEC(.shape = SHAPE(2, 2, .tasks = 4, .exclusive = true)), "n1:2 n2:2" },
		{ SPEC(.shape = SHAPE(2, 2, .exclusive = true)), "n1:4 n2:4" },
		{ SPEC(.shape = SHAPE(.tasks = 9, .overcommit = true)), "n1:9" },
		{ SPEC(.shape = SHAPE(.tasks = 6, .nodelist = "n3")), "n1:4 n3:2" },
		{ SPEC(.shape = SHAPE(2, 2, .exclude = "n[1,3]")), "n2:1 n4:1" },
		{ SPEC(.shape = SHAPE(.distribution = DISTRIBUTION_ARBITRARY,
				      .nodelist = "n4,n2,n4")),
		  "n2:1 n4:2" },
		{ SPEC(.shape = SHAPE(.tasks = 3, .has_memory_mb = true, .memory_per_cpu = true,
				      .memory_mb = 500)),
		  "n1:2 n2:1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		job *placed = submit_one(self, OWNER_SCRIPT, cases[i].request, NULL);
		assert_non_null(placed);
		assert_text(layout_of(placed), cases[i].layout);
		end_script(self, placed, 0);
	}
}

CORE_TEST(what_can_never_run_is_refused_with_its_cause)
{
	const struct {
		JobSpec *request;
		error_code code;
	} cases[] = {
		{ SPEC(.shape = SHAPE(9, 9)), ERROR_NODE_COUNT },
		{ SPEC(.shape = SHAPE(.tasks = 17)), ERROR_TOO_MANY_CPUS },
		{ SPEC(.shape = SHAPE(.cpus_per_task = 5)), ERROR_NODE_CONFIG },
		{ SPEC(.shape = SHAPE(.has_memory_mb = true, .memory_mb = 1001)), ERROR_MEMORY },
		{ SPEC(.shape = SHAPE(.gpus_per_node = 3)), ERROR_NODE_CONFIG },
		{ SPEC(.shape = SHAPE(.nodelist = "n9")), ERROR_NODE_NAME },
		{ SPEC(.shape = SHAPE(.nodelist = "n[1")), ERROR_NODE_NAME },
		{ SPEC(.shape = SHAPE(.nodelist = "n1", .exclude = "n1")), ERROR_NODE_CONFIG },
		{ SPEC(.shape = SHAPE(1, 1, .nodelist = "n[1-2]")), ERROR_NODE_COUNT },
		{ SPEC(.partition = "other"), ERROR_PARTITION },
		{ SPEC(.constraint = "fast"), ERROR_FEATURE },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(submit_one(self, OWNER_SCRIPT, cases[i].request, &error));
		assert_int_equal(error->code, cases[i].code);
	}
	assert_int_equal(core_next_job_id(self->core), 1);
}

CORE_TEST(a_job_is_not_split_while_one_node_has_room)
{
	SUBMIT(self, .shape = SHAPE(.tasks = 2));
	assert_text(layout_of(SUBMIT(self, .shape = SHAPE(.tasks = 3))), "n2:3");
}

CORE_TEST(memory_is_not_given_twice)
{
	job *first = SUBMIT(
		self, .shape = SHAPE(.has_memory_mb = true, .memory_mb = 600, .nodelist = "n1"));
	job *second = SUBMIT(
		self, .shape = SHAPE(.has_memory_mb = true, .memory_mb = 600, .nodelist = "n1"));
	assert_int_equal(policy_reason(self->core, second), REASON_RESOURCES);
	end_script(self, first, 0);
	assert_int_equal(second->state, JOB_RUNNING);
}

CORE_TEST(a_waiting_job_is_not_overtaken_on_its_own_nodes)
{
	job *small = SUBMIT(self, .shape = SHAPE(.nodelist = "n1"));
	job *large = SUBMIT(self, .shape = SHAPE(.exclusive = true, .nodelist = "n1"));
	job *behind = SUBMIT(self, .shape = SHAPE(.nodelist = "n1"));
	job *elsewhere = SUBMIT(self, .name = "job");
	assert_int_equal(policy_reason(self->core, behind), REASON_PRIORITY);
	assert_text(layout_of(elsewhere), "n2:1");
	end_script(self, small, 0);
	assert_int_equal(large->state, JOB_RUNNING);
	assert_int_equal(behind->state, JOB_PENDING);
}

CORE_TEST(a_job_that_needs_a_down_node_holds_up_no_other)
{
	core_node_lost(self->core, node_at(self, 3));
	job *wide = SUBMIT(self, .shape = SHAPE(4, 4));
	assert_int_equal(policy_reason(self->core, wide), REASON_NODES_UNAVAILABLE);
	assert_int_equal(SUBMIT(self, .name = "job")->state, JOB_RUNNING);
	register_node(self, 3, "first");
	assert_int_equal(wide->state, JOB_RUNNING);
}

CORE_TEST(components_start_together_or_not_at_all)
{
	job *blocker = SUBMIT(self, .shape = SHAPE(.exclusive = true, .nodelist = "n1"));
	JobSpec *components[] = { SPEC(),
				  SPEC(.shape = SHAPE(.exclusive = true, .nodelist = "n1")) };
	job *leader = submit_all(self, OWNER_SCRIPT, components, 2, NULL);
	assert_int_equal(leader->state, JOB_PENDING);
	end_script(self, blocker, 0);
	assert_text(layout_of(leader), "n2:1");
	assert_text(layout_of(leader->next_component), "n1:4");
}

TEST(one_thread_a_core_takes_whole_cores)
{
	bench *self = bench_new(2);
	SUBMIT(self, .name = "job");
	job *placed = SUBMIT(self, .shape = SHAPE(.threads_per_core = 1, .nodelist = "n1"));
	assert_text(bitset_format(&placed->allocs[0].held.cpus), "2-3");
	bench_tear_down((void **)&self);
}

CORE_TEST(the_forecast_is_what_then_happens)
{
	job *long_one = SUBMIT(self, .shape = SHAPE(2, 2, .exclusive = true), .time_limit_s = 600);
	job *short_one = SUBMIT(self, .shape = SHAPE(2, 2, .exclusive = true), .time_limit_s = 60);
	job *ahead = SUBMIT(self, .shape = SHAPE(2, 2, .exclusive = true), .time_limit_s = 120);
	int64_t start_us = 0;
	submission probe = { 7, 7, OWNER_SCRIPT, (JobSpec *[]){ SPEC(.shape = SHAPE(.tasks = 2)) },
			     1 };
	g_autoptr(GArray) parts = core_forecast(self->core, &probe, &start_us, NULL);
	assert_int_equal(start_us, START_US + 180 * SECOND_US);
	assert_string_equal(g_array_index(parts, forecast_part, 0).nodelist, "n3");

	job *real = SUBMIT(self, .shape = SHAPE(.tasks = 2));
	pass_time(self, 60);
	end_script(self, short_one, 0);
	pass_time(self, 120);
	end_script(self, ahead, 0);
	assert_int_equal(long_one->state, JOB_RUNNING);
	assert_int_equal(real->start_us, start_us);
	assert_text(layout_of(real), "n3:2");
}

CORE_TEST(the_forecast_counts_jobs_that_begin_later)
{
	Shape *everything = SHAPE(4, 4, .exclusive = true);
	SUBMIT(self, .shape = everything, .time_limit_s = 60);
	SUBMIT(self, .shape = everything, .time_limit_s = 100,
	       .begin_us = START_US + 30 * SECOND_US);
	SUBMIT(self, .shape = everything, .time_limit_s = 100,
	       .begin_us = START_US + 999 * SECOND_US);
	int64_t start_us = 0;
	submission probe = { 7, 7, OWNER_SCRIPT, (JobSpec *[]){ SPEC(.shape = everything) }, 1 };
	g_autoptr(GArray) parts = core_forecast(self->core, &probe, &start_us, NULL);
	assert_non_null(parts);
	assert_int_equal(start_us, START_US + 160 * SECOND_US);
}

static void assert_nothing_is_given_twice(const bench *self)
{
	for (guint i = 0; i < NODE_COUNT; i++) {
		const node *each = node_at(self, i);
		resources all = { 0 };
		uint32_t count = 0;
		for (guint k = 0; k < each->allocs->len; k++) {
			const resources *held = &((job_alloc *)each->allocs->pdata[k])->held;
			assert_true(bitset_count(&held->cpus) > 0);
			resources_add(&all, held);
			count += bitset_count(&held->cpus) + bitset_count(&held->gpus);
		}
		assert_int_equal(bitset_count(&all.cpus) + bitset_count(&all.gpus), count);
		assert_int_equal(bitset_next(&all.cpus, 4), -1);
		assert_true(bitset_next(&all.gpus, 2) < 0 && all.memory_mb <= 1000);
		resources_clear(&all);
	}
}

static Shape random_shape(GRand *dice)
{
	Shape *asked =
		SHAPE(.tasks = (uint32_t)g_rand_int_range(dice, 0, 9),
		      .tasks_per_node = (uint32_t)MAX(g_rand_int_range(dice, -6, 4), 0),
		      .cpus_per_task = (uint32_t)g_rand_int_range(dice, 0, 3),
		      .threads_per_core = (uint32_t)g_rand_int_range(dice, 0, 2),
		      .gpus_per_node = (uint32_t)MAX(g_rand_int_range(dice, -4, 3), 0),
		      .has_memory_mb = g_rand_boolean(dice), .memory_per_cpu = g_rand_boolean(dice),
		      .memory_mb = (uint64_t)g_rand_int_range(dice, 0, 5) * 150,
		      .exclusive = g_rand_int_range(dice, 0, 8) == 0,
		      .overcommit = g_rand_int_range(dice, 0, 8) == 0);
	asked->min_nodes = (uint32_t)g_rand_int_range(dice, 0, 4);
	asked->max_nodes = asked->min_nodes ? asked->min_nodes + g_rand_boolean(dice) : 0;
	asked->nodelist = g_rand_int_range(dice, 0, 6) ? NULL : "n2";
	return *asked;
}

static bool end_oldest(bench *self)
{
	g_autoptr(GList) running = g_hash_table_get_keys(core_active_jobs(self->core));
	const job *oldest = NULL;
	FOR_LIST (const job *, each, running)
		oldest = !oldest || each->id < oldest->id ? each : oldest;
	if (oldest)
		end_script(self, oldest->leader, 0);
	return oldest != NULL;
}

TEST(random_jobs_never_share_and_all_get_to_run)
{
	for (guint32 seed = 0; seed < 50; seed++) {
		bench *self = bench_new(1 + seed % 2);
		g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
		for (int i = 0; i < 200; i++) {
			Shape shapes[] = { random_shape(dice), random_shape(dice) };
			JobSpec *components[] = { SPEC(.shape = shapes),
						  SPEC(.shape = shapes + 1) };
			submit_all(self, OWNER_SCRIPT, components, i % 10 ? 1 : 2, NULL);
			if (g_rand_boolean(dice))
				end_oldest(self);
			assert_nothing_is_given_twice(self);
		}
		while (end_oldest(self))
			assert_nothing_is_given_twice(self);
		assert_true(core_next_job_id(self->core) > 50);
		for (uint32_t id = 1; id < core_next_job_id(self->core); id++)
			assert_int_equal(final_state(self, id), JOB_COMPLETED);
		bench_tear_down((void **)&self);
	}
}

static char *ranks(task_distribution distribution, uint32_t plane_size)
{
	g_autofree uint32_t *places =
		layout_ranks((uint32_t[]){ 3, 1, 2 }, 3, distribution, plane_size);
	GString *text = g_string_new(NULL);
	for (int rank = 0; rank < 6; rank++)
		g_string_append_printf(text, "%u", places[rank]);
	return g_string_free(text, FALSE);
}

TEST(ranks_are_dealt_past_nodes_that_are_full)
{
	assert_text(ranks(DISTRIBUTION_BLOCK, 0), "000122");
	assert_text(ranks(DISTRIBUTION_CYCLIC, 0), "012020");
	assert_text(ranks(DISTRIBUTION_PLANE, 2), "001220");
}
