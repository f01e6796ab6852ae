/* The order of the queue, fair share, limits, and where a job may run. */
#include "core_bench.h"

#include <math.h>

#include "core/assoc/accounts.h"
#include "core/sched/scheduler.h"

#define DAY_S (INT64_C(24) * 3600)

static Shape *const whole_cluster = SHAPE(4, 4, .exclusive = true);

static void configure(bench *self, policy_settings settings)
{
	scheduler_configure(self->core, &settings);
}

/* Ends the job that has the whole cluster, and gives the one that follows it. */
static job *next_after(bench *self, job *running)
{
	end_script(self, running, 0);
	g_autoptr(GList) active = g_hash_table_get_keys(core_active_jobs(self->core));
	assert_int_equal(g_list_length(active), 1);
	return active->data;
}

static void assert_refused(bench *self, JobSpec *request, error_code code)
{
	g_autoptr(GError) error = NULL;
	assert_null(submit_one(self, OWNER_SCRIPT, request, &error));
	assert_int_equal(error->code, code);
}

static void assert_waits(bench *self, const job *target, const char *reason)
{
	assert_int_equal(target->state, JOB_PENDING);
	assert_string_equal(job_reason_name(policy_reason(self->core, target)), reason);
}

static assoc_entity *set_limit(bench *self, entity_kind kind, const char *name, limit_scope span,
			       tres_id measure, uint64_t most)
{
	assoc_entity *target = accounts_obtain(self->core, kind, name, NULL);
	limit_put(&target->terms.limits, span, measure, most);
	accounts_commit(self->core, target);
	turn(self);
	return target;
}

CORE_TEST(nice_and_fixed_priorities_reorder_an_unconfigured_queue)
{
	job *running = SUBMIT(self, .shape = whole_cluster);
	job *low = SUBMIT(self, .shape = whole_cluster, .priority = 5);
	job *nice = SUBMIT(self, .shape = whole_cluster, .nice = 100);
	job *plain = SUBMIT(self, .shape = whole_cluster);
	job *eager = SUBMIT(self, .shape = whole_cluster, .nice = -100);
	job *order[] = { eager, plain, nice, low };
	assert_int_equal(policy_priority(self->core, low), 5);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		assert_ptr_equal(running = next_after(self, running), order[i]);
}

/* The queue's lines never sort again, so their order is held against the plain sum. */
CORE_TEST(the_job_with_the_highest_sum_always_goes_next)
{
	static const char *const names[] = { "a", "b", "c" };
	configure(self, (policy_settings){ { 100000, 30000, 50000, 0, 20000 }, DAY_S, 600 });
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		assoc_entity *qos = accounts_obtain(self->core, KIND_QOS, names[i], NULL);
		qos->terms.priority = (uint32_t)i;
		accounts_commit(self->core, qos);
	}
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	job *running = SUBMIT(self, .shape = whole_cluster);
	for (int round = 0; round < 300; round++) {
		for (int i = 0; i < (round < 150 ? 2 : 0); i++)
			SUBMIT(self,
			       .shape = SHAPE(.min_nodes = g_rand_int_range(dice, 3, 5),
					      .exclusive = true),
			       .user_name = (char *)names[g_rand_int_range(dice, 0, 3)],
			       .qos = (char *)names[g_rand_int_range(dice, 0, 3)],
			       .nice = g_rand_int_range(dice, 0, 4) * 9000);
		pass_time(self, g_rand_int_range(dice, 1, 60));
		g_autoptr(GPtrArray) queued = scheduler_queued_jobs(self->core);
		uint32_t top = 0;
		for (guint i = 0; i < queued->len; i++)
			top = MAX(top, policy_priority(self->core, queued->pdata[i]));
		running = next_after(self, running);
		assert_int_equal(policy_priority(self->core, running), top);
	}
}

CORE_TEST(usage_adds_up_and_decays)
{
	configure(self, (policy_settings){ { [FACTOR_FAIR_SHARE] = 1000 }, 1000 });
	job *running = SUBMIT(self, .shape = whole_cluster, .user_name = "heavy");
	job *again = SUBMIT(self, .shape = whole_cluster, .user_name = "heavy");
	job *light = SUBMIT(self, .shape = whole_cluster, .user_name = "light");
	pass_time(self, 1000);
	assert_ptr_equal(next_after(self, running), light);
	const assoc_entity *heavy = accounts_find(self->core, KIND_ASSOCIATION, "heavy", "heavy");
	double used = 16 * 1000 / M_LN2 / 2;
	accounts_list(self->core);
	assert_true(fabs(heavy->usage - used) < 1e-6);
	assert_int_equal(policy_priority(self->core, again), 500);
	pass_time(self, 2000);
	accounts_list(self->core);
	assert_true(fabs(heavy->usage - used / 4) < 1e-6);
	assert_int_equal(policy_priority(self->core, again), 1000);
}

CORE_TEST(an_idle_user_shares_the_fate_of_a_busy_account)
{
	configure(self, (policy_settings){ { [FACTOR_FAIR_SHARE] = 1000 } });
	job *running = SUBMIT(self, .shape = whole_cluster, .user_name = "ann", .account = "busy");
	pass_time(self, 100);
	SUBMIT(self, .shape = whole_cluster, .user_name = "cy", .account = "quiet");
	running = next_after(self, running);
	job *idle = SUBMIT(self, .shape = whole_cluster, .user_name = "bob", .account = "busy");
	job *cy = SUBMIT(self, .shape = whole_cluster, .user_name = "cy", .account = "quiet");
	pass_time(self, 10);
	assert_ptr_equal(next_after(self, running), cy);
	assert_waits(self, idle, "Resources");
}

CORE_TEST(a_limit_holds_back_only_its_own_jobs)
{
	set_limit(self, KIND_QOS, DEFAULT_QOS, LIMIT_PER_USER, TRES_JOBS, 1);
	job *first = SUBMIT(self, .user_name = "ann", .time_limit_s = 60);
	job *second = SUBMIT(self, .shape = whole_cluster, .user_name = "ann", .time_limit_s = 60);
	assert_waits(self, second, "QOSMaxJobsPerUserLimit");
	assert_int_equal(scheduler_plan(self->core, second)->start_us, START_US + 60 * SECOND_US);
	job *other = SUBMIT(self, .user_name = "bob");
	assert_int_equal(other->state, JOB_RUNNING);
	end_script(self, other, 0);
	assert_ptr_equal(next_after(self, first), second);
}

CORE_TEST(a_group_limit_counts_the_accounts_below_it)
{
	assoc_entity *faculty = set_limit(self, KIND_ACCOUNT, "faculty", LIMIT_GROUP, TRES_CPU, 6);
	SUBMIT(self, .shape = SHAPE(.tasks = 4), .account = "lab");
	accounts_move(accounts_find(self->core, KIND_ACCOUNT, "lab", NULL), faculty);
	job *waiting = SUBMIT(self, .shape = SHAPE(.tasks = 3), .account = "Faculty");
	assert_waits(self, waiting, "AssocGrpCpuLimit");
	assert_false(accounts_check_removal(faculty, NULL));
	/* A range of nodes makes do with what is left. */
	assert_int_equal(SUBMIT(self, .shape = SHAPE(1, 4), .account = "lab")->node_count, 2);
	set_limit(self, KIND_ACCOUNT, "faculty", LIMIT_GROUP, TRES_CPU, NO_LIMIT);
	assert_int_equal(waiting->state, JOB_RUNNING);
}

CORE_TEST(any_tres_can_be_limited_and_a_plan_changes_no_reason)
{
	node_size size = node_at(self, 0)->size;
	gpus_set(&size, "gpu:a100:2,gpu:v100:2");
	core_node_registered(self->core, node_at(self, 0), &(node_report){ size, "first" });
	set_limit(self, KIND_QOS, DEFAULT_QOS, LIMIT_GROUP, tres_intern("gres/gpu:", "a100"), 1);
	Shape *a100 = SHAPE(.gpus = 1, .gpu_types = "a100");
	SUBMIT(self, .shape = a100, .time_limit_s = 60);
	job *second = SUBMIT(self, .shape = a100);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(.gpus = 2, .gpu_types = "v100"))->state,
			 JOB_RUNNING);
	assert_int_equal(scheduler_plan(self->core, second)->start_us, START_US + 60 * SECOND_US);
	assert_waits(self, second, "QOSGrpGRES");
}

CORE_TEST(limits_on_one_job_and_on_submissions)
{
	assoc_entity *qos = set_limit(self, KIND_QOS, "short", LIMIT_PER_JOB, TRES_WALL, 60);
	assert_int_equal(SUBMIT(self, .qos = "short")->run.time_limit_s, 60);
	assert_waits(self, SUBMIT(self, .qos = "short", .time_limit_s = 61),
		     "QOSMaxWallDurationPerJobLimit");
	qos->terms.deny_on_limit = true;
	assert_refused(self, SPEC(.qos = "short", .time_limit_s = 61), ERROR_POLICY);
	set_limit(self, KIND_ACCOUNT, ROOT_ACCOUNT, LIMIT_PER_USER, TRES_SUBMITTED, 5);
	assert_refused(self, SPEC(.array = "1-4"), ERROR_POLICY);
	assert_non_null(SUBMIT(self, .array = "1-3"));
	assert_refused(self, SPEC(), ERROR_POLICY);
}

CORE_TEST(any_name_is_accepted_unless_names_are_enforced)
{
	assert_non_null(SUBMIT(self, .account = "Any thing", .qos = "new"));
	configure(self, (policy_settings){ .enforce_associations = true, .enforce_qos = true });
	assert_refused(self, SPEC(.account = "other"), ERROR_ACCOUNT);
	assert_refused(self, SPEC(.account = "any thing", .qos = "new"), ERROR_QOS);
	assert_non_null(SUBMIT(self, .account = "any thing"));
}

CORE_TEST(a_job_starts_in_the_first_of_its_partitions_with_room)
{
	put_partition(self, 1, (partition){ "left", .up = true, .max_time_s = 60 });
	put_partition(self, 2,
		      (partition){ "right", .up = true, .max_time_s = 600, .policy.tier = 2 });
	job *first = SUBMIT(self, .shape = SHAPE(.tasks = 4), .partition = "left,right");
	job *second = SUBMIT(self, .shape = SHAPE(.tasks = 4), .partition = "left,right");
	job *third = SUBMIT(self, .shape = SHAPE(.tasks = 4), .partition = "left,right",
			    .time_limit_s = 100);
	assert_string_equal(first->run.partition, "right");
	assert_int_equal(first->run.time_limit_s, 600);
	assert_string_equal(second->run.partition, "left");
	assert_int_equal(second->run.time_limit_s, 60);
	end_script(self, second, 0);
	assert_waits(self, third, "Resources");
	assert_string_equal(next_after(self, first)->run.partition, "right");
	assert_refused(self, SPEC(.partition = "left,nope"), ERROR_PARTITION);
}

CORE_TEST(like_partitions_are_tried_in_the_order_of_the_list)
{
	put_partition(self, ALL_NODES, (partition){ "left", .up = true });
	put_partition(self, ALL_NODES, (partition){ "right", .up = true });
	assert_string_equal(SUBMIT(self, .partition = "left,main,right")->run.partition, "left");
	assert_string_equal(SUBMIT(self, .partition = "right,main,left")->run.partition, "right");
	SUBMIT(self, .partition = "right,left", .array = "1-3");
	FOR_VALUES (const job *, each, core_active_jobs(self->core))
		assert_true(!each->array || g_str_equal(each->run.partition, "right"));
}

CORE_TEST(a_partition_sets_its_own_terms)
{
	partition club = { "club", .up = true, .min_nodes = 2, .max_nodes = 3,
			   .default_memory_per_cpu_mb = 100 };
	put_partition(self, ALL_NODES, club);
	job *small = SUBMIT(self, .partition = "club");
	assert_text(layout_of(small), "n1:1 n2:1");
	assert_int_equal(small->allocs[0].held.memory_mb, 100);
	assert_int_equal(SUBMIT(self, .shape = SHAPE(1, 4), .partition = "club")->node_count, 3);
	assert_refused(self, SPEC(.shape = SHAPE(4, 4), .partition = "club"), ERROR_NODE_COUNT);
	assert_refused(self, SPEC(.shape = SHAPE(1, 1), .partition = "club"), ERROR_NODE_COUNT);
	club.policy.allow_accounts = "a,b";
	put_partition(self, ALL_NODES, club);
	assert_refused(self, SPEC(.partition = "club", .account = "c"), ERROR_ACCOUNT);
	club.up = false;
	put_partition(self, ALL_NODES, club);
	job *waiting = SUBMIT(self, .partition = "club", .account = "b");
	assert_waits(self, waiting, "PartitionDown");
	club.closed = true;
	put_partition(self, ALL_NODES, club);
	assert_waits(self, waiting, "PartitionInactive");
	assert_refused(self, SPEC(.partition = "club"), ERROR_PARTITION_CLOSED);
}

CORE_TEST(lighter_nodes_are_taken_first)
{
	for (guint i = 0; i < NODE_COUNT; i++)
		core_put_node(self->core, &(node_terms){ node_at(self, i)->name,
							 .weight = (uint32_t[]){ 9, 5, 1, 5 }[i] });
	assert_text(layout_of(SUBMIT(self, .name = "job")), "n3:1");
	assert_text(layout_of(SUBMIT(self, .shape = SHAPE(3, 3))), "n2:1 n3:1 n4:1");
}

CORE_TEST(constraints_choose_nodes)
{
	static const char *const features[] = { "r1,intel", "r2,intel", "r2,amd", "r1,amd,big" };
	for (guint i = 0; i < NODE_COUNT; i++) {
		g_auto(GStrv) own = g_strsplit(features[i], ",", -1);
		core_put_node(self->core, &(node_terms){ node_at(self, i)->name, .features = own });
	}
	static const struct {
		const char *constraint;
		uint32_t nodes;
		const char *layout;
	} cases[] = {
		{ "r2&amd", 0, "n3:1" },
		{ "big|r2,intel", 2, "n2:1 n4:1" },
		{ "(big|r2)&amd", 2, "n3:1 n4:1" },
		{ "[big|r2]", 2, "n2:1 n3:1" },
		{ "amd&[r1|r2]", 1, "n4:1" },
		{ "big*1", 2, "n1:1 n4:1" },
		{ "[(r2&amd)*1&r1*2]", 0, "n1:1 n3:1 n4:1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		job *placed = SUBMIT(self, .shape = SHAPE(cases[i].nodes, cases[i].nodes),
				     .constraint = (char *)cases[i].constraint);
		assert_non_null(placed);
		assert_text(layout_of(placed), cases[i].layout);
		end_script(self, placed, 0);
	}
	static const char *const bad[] = { "nope",   "r1&r2",     "r1&",         "(r1",
					   "r1)",    "r1*0",      "r1*x",        "r1*1|r2",
					   "(r1*1)", "[r1]&[r2]", "[r1|r2]|big", "nope*1" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_refused(self, SPEC(.constraint = (char *)bad[i]), ERROR_FEATURE);
	assert_refused(self, SPEC(.constraint = "big*2"), ERROR_NODE_CONFIG);
	assert_refused(self, SPEC(.shape = SHAPE(3, 3), .constraint = "[r1|r2]"),
		       ERROR_NODE_CONFIG);
}

CORE_TEST(nodes_come_and_go_down_to_none)
{
	job *spared = SUBMIT(self, .shape = SHAPE(2, 2), .no_kill = true);
	core_remove_node(self->core, node_at(self, 1));
	turn(self);
	assert_int_equal(spared->state, JOB_RUNNING);
	assert_string_equal(spared->allocs[1].node->name, "n2");
	job *waiting = SUBMIT(self, .shape = SHAPE(1, 1, .tasks = 4, .nodelist = "n1"));
	for (guint i = 0; i < NODE_COUNT; i++) {
		if (!node_is_vacant(node_at(self, i)))
			core_remove_node(self->core, node_at(self, i));
	}
	turn(self);
	assert_waits(self, waiting, "BadConstraints");
	for (guint i = 0; i < 2; i++) {
		node_terms terms = { i ? "n1" : "new", &(node_size){ 4, 1, 1, .memory_mb = 1000 } };
		assert_int_equal(core_put_node(self->core, &terms)->index, i);
	}
	put_partition(self, 3, (partition){ "main", .up = true });
	register_node(self, 1, "second");
	assert_text(layout_of(waiting), "n1:4");
}
