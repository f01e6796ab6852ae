/* Sets of array tasks, against a plain table of which tasks are in them. */
#include "unit.h"

#include "base/task_set.h"

#define SPAN 200

static task_set parsed(const char *text)
{
	task_set set = { 0 };
	assert_true(task_set_parse(&set, text, NULL));
	return set;
}

TEST(sets_are_written_as_slurm_writes_them)
{
	static const char *const cases[][2] = {
		{ "5,1,3", "1,3,5" },     { "1,2,3,7", "1-3,7" }, { "0-20:5", "0,5,10,15,20" },
		{ "0-100:5", "0-100:5" }, { "[4,4,3-5]", "3-5" }, { "0-999999", "0-999999" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(task_set) set = parsed(cases[i][0]);
		assert_text(task_set_format(&set), cases[i][1]);
	}
}

TEST(bad_sets_are_refused)
{
	static const char *const cases[] = {
		"", "a", "3-1", "1,", "1-5:0", "1:2", "-1", "4000001"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(task_set) set = { 0 };
		assert_false(task_set_parse(&set, cases[i], NULL));
	}
}

static task_set random_set(GRand *random, bool members[SPAN])
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (int runs = g_rand_int_range(random, 1, 5); runs > 0; runs--) {
		int first = g_rand_int_range(random, 0, SPAN);
		int last = g_rand_int_range(random, first, SPAN);
		int step = g_rand_int_range(random, 1, 7);
		g_string_append_printf(text, "%s%d-%d:%d", text->len ? "," : "", first, last, step);
		for (int task = first; task <= last; task += step)
			members[task] = true;
	}
	return parsed(text->str);
}

TEST(set_operations_agree_with_a_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 2000; round++) {
		bool in_left[SPAN] = { 0 };
		bool in_right[SPAN] = { 0 };
		g_auto(task_set) left = random_set(random, in_left);
		g_auto(task_set) right = random_set(random, in_right);
		g_auto(task_set) common = task_set_common(&left, &right);
		g_auto(task_set) rest = task_set_without(&left, &right);
		task_set_add_all(&left, &right);
		g_autofree char *text = task_set_format_short(&left);
		g_auto(task_set) both = parsed(text);
		uint32_t count = 0;
		for (uint32_t task = 0; task < SPAN; task++) {
			assert_int_equal(task_set_has(&common, task),
					 in_left[task] && in_right[task]);
			assert_int_equal(task_set_has(&rest, task),
					 in_left[task] && !in_right[task]);
			assert_int_equal(task_set_has(&both, task),
					 in_left[task] || in_right[task]);
			count += in_left[task] || in_right[task];
		}
		assert_int_equal(left.count, count);
		assert_int_equal(rest.count + right.count, count);
	}
}

TEST(a_set_that_is_changed_in_place_agrees_with_a_table)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	bool members[SPAN] = { 0 };
	g_auto(task_set) set = { 0 };
	for (int round = 0; round < 5000; round++) {
		uint32_t task = (uint32_t)g_rand_int_range(random, 0, SPAN);
		members[task] = g_rand_int_range(random, 0, 10) < (round / 500 % 2 ? 1 : 8);
		(members[task] ? task_set_add_all : task_set_remove_all)(&set, TASK_SET_OF(task));
		uint32_t count = 0;
		for (uint32_t each = 0; each < SPAN; each++) {
			assert_int_equal(task_set_has(&set, each), members[each]);
			count += members[each];
		}
		assert_int_equal(set.count, count);
		g_auto(task_set) merged = task_set_copy(&set);
		assert_int_equal(set.run_count, merged.run_count);
	}
}

TEST(taking_the_first_task_moves_no_later_run)
{
	g_auto(task_set) set = { 0 };
	for (uint32_t i = 0; i < 2000; i++)
		task_set_append(&set, i * i);
	const task_run *end = set.runs + set.run_count;
	while (set.count > 20) {
		uint32_t first = set.runs->first;
		task_set_remove_all(&set, TASK_SET_OF(first));
		assert_ptr_equal(set.runs + set.run_count, end);
	}
}
