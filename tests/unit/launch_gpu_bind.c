#include "unit.h"

#include "node/launch/bind.h"
#include "node/launch/gpu_bind.h"

/* The step has the node's GPUs 1, 2, 4 and 5, of which 4 and 5 are near its tasks. */
#define HELD (&(bitset){ &(uint64_t){ 0x36 }, 1 })
#define NEAR (&(bitset){ &(uint64_t){ 0xf0 }, 1 })

TEST(each_task_gets_its_own)
{
	static const char *const cases[][2] = {
		{ "verbose", "36 36 36" },        { "none", "36 36 36" },
		{ "closest", "30 30 30" },        { "per_task:2", "6 30 6" },
		{ "per_task:9", "36 36 36" },     { "verbose,single:2", "2 2 4" },
		{ "map_gpu:3,0x0", "20 2 20" },   { "map_gpu:1*2,2", "4 4 10" },
		{ "mask_gpu:0x9,c", "22 30 22" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(gpu_bind) bind = { 0 };
		assert_true(gpu_bind_parse(&bind, cases[i][0], NULL));
		assert_true(gpu_bind_check(&bind, HELD, 3, NULL));
		GString *sets = g_string_new(NULL);
		for (uint32_t task = 0; task < 3; task++) {
			g_auto(bitset) seen = gpu_bind_choose(&bind, HELD, task, NEAR);
			g_autofree char *mask = bind_format_mask(&seen, 1);
			g_string_append_printf(sets, "%s%s", task ? " " : "", mask);
		}
		assert_text(g_string_free(sets, FALSE), cases[i][1]);
		assert_int_equal(gpu_bind_choose(&bind, &(bitset){ 0 }, 1, NEAR).word_count, 0);
	}
}

TEST(a_list_may_be_longer_than_the_tasks_need)
{
	g_auto(gpu_bind) bind = { 0 };
	assert_true(gpu_bind_parse(&bind, "map_gpu:0,4", NULL));
	assert_true(gpu_bind_check(&bind, HELD, 1, NULL));
	assert_false(gpu_bind_check(&bind, HELD, 2, NULL));
}

TEST(bad_text_is_refused)
{
	static const char *const cases[] = { "",           "verbose,",     "nearest",
					     "map_gpu:",   "map_gpu:1024", "map_gpu:-1",
					     "map_gpu:*2", "map_gpu:1*0",  "mask_gpu:0",
					     "mask_gpu:g", "single:0",     "per_task:1x" };
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(gpu_bind) bind = { 0 };
		assert_false(gpu_bind_parse(&bind, cases[i], NULL));
	}
}
