/* File name patterns. */
#include "unit.h"

#include "core/states.h"
#include "node/launch/pattern.h"

static char *expand(const char *pattern, uint32_t step)
{
	JobSpec spec = { .name = "a%j", .user_name = "me" };
	JobRecord job = { .id = 42, .spec = &spec };
	return pattern_expand(pattern, &(pattern_values){ &job, step, "n2", 1, 7 }, "/work");
}

TEST(each_letter_is_filled_in_once)
{
	assert_text(expand("%j_%J_%s_%N_%n_%t_%u_%x_%%j", 3), "/work/42_42.3_3_n2_1_7_me_a%j_%j");
	assert_text(expand("/%J_%s", STEP_BATCH), "/42_batch");
}

TEST(numbers_are_padded_to_ten_digits_at_most)
{
	assert_text(expand("/%4j_%99t_%3x", 0), "/0042_0000000007_a%j");
}

TEST(what_is_no_field_stays)
{
	assert_text(expand("/%q_%5_100%", 0), "/%q_%5_100%");
	assert_text(expand("/\\%j_%t", 0), "/%j_%t");
}

TEST(only_task_and_node_letters_vary)
{
	assert_true(pattern_varies("a%3t") && pattern_varies("%j/%N") && pattern_varies("%n"));
	assert_false(pattern_varies("%j.%s") || pattern_varies("%%t") || pattern_varies("\\%t") ||
		     pattern_varies("%"));
}
