/* The library of job options knows only what its caller tells it, and answers in text. */

#include "spec/request.h"
#include "unit.h"

static const request_context context = { (char *[]){ "SBATCH_PARTITION=given", "HOME=/home/ada",
						     NULL },
					 "ada", "login1", "/data", .umask = 027 };

static request *build(const char *line, GPtrArray *notes, refusal *why)
{
	g_auto(GStrv) argv = g_strsplit(line, " ", -1);
	return request_build(&context, SBATCH, (int)g_strv_length(argv), argv, notes, why);
}

TEST(the_context_counts_and_the_process_does_not)
{
	setenv("SBATCH_PARTITION", "own", 1);
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_auto(refusal) why = { 0 };
	g_autoptr(request) asked = build("sbatch -v -o ~/out --wrap=true", notes, &why);
	assert_non_null(asked);
	const request_component *first = asked->components;
	assert_string_equal(first->job->partition, "given");
	assert_string_equal(first->job->submit_host, "login1");
	assert_string_equal(first->job->user_name, "ada");
	assert_string_equal(first->job->work_dir, "/data");
	assert_string_equal(first->tasks->streams->output, "/home/ada/out");
	assert_int_equal(first->tasks->umask, 027);
	assert_null(environment_get(first->exported, "PATH"));
	assert_string_equal(notes->pdata[0], "--partition=given, from SBATCH_PARTITION");
}

TEST(errors_and_questions_are_returned)
{
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	g_auto(refusal) why = { 0 };
	assert_null(build("sbatch --help", notes, &why));
	assert_string_equal(why.question, "help");
	assert_null(build("sbatch --time=soon --wrap=true", notes, &why));
	assert_null(why.question);
	assert_string_equal(why.headline, "Invalid --time specification");
}
