/* The environment that a job or a step starts from. */
#include "cmd/common/login.h"
#include "cmd_request.h"

/* The values of the variables that `names` lists, with "-" for one that is unset. */
static char *exported(const char *line, const char *names)
{
	const environment *env = component_of(line)->exported;
	g_auto(GStrv) listed = g_strsplit(names, " ", -1);
	GString *text = g_string_new(NULL);
	for (char **name = listed; *name; name++) {
		const char *value = environment_get(env, *name);
		g_string_append_printf(text, "%s%s", name > listed ? " " : "", value ? value : "-");
	}
	return g_string_free(text, FALSE);
}

REQUEST_TEST(export_chooses_among_the_callers_variables)
{
	static const char *const cases[][2] = {
		{ "ALL", "a b - s" },
		{ "NONE", "- - - s" },
		{ "A,C", "a - - s" },
		{ "A=x=y,C=", "x=y -  s" },
		{ "all,B=new", "a new - s" },
		{ "C=c,ALL", "a b c s" },
		{ "'C=\"1,2\",A'", "a - \"1,2\" s" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *line =
			g_strdup_printf("A=a B=b SLURM_OWN=s srun --export=%s x", cases[i][0]);
		assert_text(exported(line, "A B C SLURM_OWN"), cases[i][1]);
	}
	assert_refused("srun --export==a x", 255, "Invalid --export specification");
}

REQUEST_TEST(steps_follow_their_jobs_export)
{
	assert_text(exported("A=a sbatch --export=NIL --wrap x", "A PATH SLURM_EXPORT_ENV"),
		    "- - NIL");
	assert_text(exported("A=a SLURM_EXPORT_ENV=NIL srun x", "A"), "-");
	assert_text(exported("A=a SLURM_EXPORT_ENV=NIL SRUN_EXPORT_ENV=ALL srun x", "A"), "a");
}

REQUEST_TEST(an_export_file_replaces_the_callers_variables)
{
	static const char file[] = "B=two\nlines\0C=c";
	write_bytes("env", file, sizeof(file) - 1);
	assert_text(exported("A=a sbatch --export-file=env --wrap x", "A B C"), "- two\nlines c");
	assert_refused("sbatch --export-file=missing --wrap x", 1,
		       "Could not open user environment file");
}

REQUEST_TEST(a_child_job_drops_its_parents_variables)
{
#define PARENT                                                                                     \
	"SLURM_NTASKS=4 SLURM_MEM_PER_CPU=1 SLURM_ARRAY_TASK_ID=2 PMI_FD=3 PMIX_RANK=0 "           \
	"SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=1 SLURM_TIME_FORMAT=%s PMIX_MCA_own=m "
	const char *names = "SLURM_NTASKS SLURM_MEM_PER_CPU SLURM_ARRAY_TASK_ID PMI_FD PMIX_RANK "
			    "CUDA_VISIBLE_DEVICES SLURM_TIME_FORMAT PMIX_MCA_own";
	assert_text(exported(PARENT "SLURM_JOB_ID=7 sbatch --wrap x", names), "- - - - - - %s m");
	assert_text(exported(PARENT "SLURM_JOB_ID=7 salloc", names), "- - - - - - %s m");
	assert_text(exported(PARENT "SLURM_JOB_ID=7 srun x", "SLURM_ARRAY_TASK_ID"), "2");
}

REQUEST_TEST(an_environment_beyond_the_limit_is_refused)
{
	g_autofree char *value = g_strnfill(ENVIRONMENT_MAX_BYTES, 'x');
	setenv("LARGE", value, 1);
	assert_refused("salloc", 1, "environment is too large");
	unsetenv("LARGE");
}

static environment *log_in(const char *profile, bool plain, GError **error)
{
	write_file(".profile", profile);
	g_autoptr(environment) basics = login_basics();
	environment_set(basics, "SHELL", "/bin/sh");
	environment_set(basics, "HOME", fixture.folder);
	return login_run_shell(basics, plain, strstr(profile, "exec sleep") ? 1 : 60, error);
}

REQUEST_TEST(a_login_shell_reads_the_profile_and_a_plain_one_does_not)
{
	const char *profile = "printf 'WELCOME=back'; export OWN='two\nlines'";
	g_autoptr(environment) env = log_in(profile, false, NULL);
	assert_string_equal(environment_get(env, "OWN"), "two\nlines");
	assert_null(environment_get(env, "WELCOME"));
	g_autoptr(environment) plain = log_in(profile, true, NULL);
	assert_null(environment_get(plain, "OWN"));
	assert_string_equal(environment_get(plain, "HOME"), fixture.folder);
}

REQUEST_TEST(a_profile_that_hangs_or_exits_is_an_error)
{
	g_autoptr(GError) hung = NULL;
	assert_null(log_in("exec sleep 600", false, &hung));
	assert_non_null(strstr(hung->message, "took more than"));
	g_autoptr(GError) exited = NULL;
	assert_null(log_in("exit", false, &exited));
	assert_non_null(strstr(exited->message, "ended before"));
}
