/* Batch scripts and their #SBATCH lines. */
#include <sys/stat.h>

#include "cmd_request.h"

static void write_directives(const char *lines)
{
	g_autofree char *script = g_strconcat("#!/bin/sh\n", lines, "\ntrue\n", NULL);
	write_file("job", script);
}

static JobSpec *job_with(const char *lines)
{
	write_directives(lines);
	return job_of("sbatch job");
}

static char *warnings_of(const char *lines)
{
	JobSpec *job = job_with(lines);
	return joined(job->warnings, job->n_warnings);
}

static void assert_directives_refused(const char *lines, int status, const char *pattern)
{
	write_directives(lines);
	assert_refused("sbatch job", status, pattern);
}

/* These take string literals, which may hold NULs. */
#define assert_script_becomes(saved, expected)                                                     \
	compare_script(saved, sizeof(saved) - 1, expected, sizeof(expected) - 1)
#define assert_script_is_kept(saved) assert_script_becomes(saved, saved)

static void compare_script(const char *saved, size_t size, const char *expected,
			   size_t expected_size)
{
	write_bytes("job", saved, size);
	ProtobufCBinaryData script = parse("sbatch job")->script;
	assert_int_equal(script.len, expected_size);
	assert_memory_equal(script.data, expected, expected_size);
}

REQUEST_TEST(directives_are_quoted_and_commented_as_in_slurm)
{
	assert_string_equal(job_with("#SBATCH -J \"a # b\" # it's a comment")->name, "a # b");
	assert_string_equal(job_with("#SBATCH --job-name='say \"a\"'")->name, "say \"a\"");
	assert_string_equal(job_with("#SBATCH\t-J\ta\\ b#c  ")->name, "a b");
	assert_string_equal(job_with("#SBATCH -J a\n\n# note\n#SBATCH\n#SBATCH -J b")->name, "b");
	assert_null(job_with("##SBATCH -J a\n# SBATCH -J b")->name);
}

REQUEST_TEST(variables_win_over_directives_and_the_command_line_over_both)
{
	write_directives("#SBATCH -t1 --mem=1G");
	assert_int_equal(job_of("SBATCH_TIMELIMIT=2 sbatch job")->time_limit_s, 120);
	assert_int_equal(job_of("SBATCH_TIMELIMIT=2 sbatch -t3 job")->time_limit_s, 180);
	Shape *shape = shape_of("sbatch --mem-per-cpu=2G job");
	assert_true(shape->memory_per_cpu && shape->memory_mb == 2048);
}

REQUEST_TEST(a_late_or_indented_directive_is_ignored_with_a_warning)
{
	assert_text(warnings_of(" #SBATCH -J a\nset -e\n#SBATCH --nonsense"),
		    "job:2: this #SBATCH line is ignored: it is indented|"
		    "job:4: this #SBATCH line is ignored: it follows the command in line 3");
	assert_null(fixture.last->components[0].job->name);
}

REQUEST_TEST(an_error_gives_file_line_and_cure)
{
	assert_directives_refused("#SBATCH --job-name=two words -n2", 255,
				  "error: Invalid directive found in batch script: words\n"
				  "sbatch: hint: job:2: *--job-name=\"two words\"\n");
	assert_directives_refused("\n#SBATCH --time = 5", 255, "job:3: *write --time=5\n");
	assert_directives_refused("#SBATCH --nice 100", 255, "job:2: write --nice=100\n");
	assert_directives_refused("#SBATCH -mem=4G", 255, "job:2: *write --mem=4G\n");
	assert_directives_refused("#SBATCH -J\n#SBATCH -t5", 255, "requires an argument*job:2: ");
	assert_directives_refused("#SBATCH -t soon", 255, "Invalid --time specification\n*job:2: ");
	assert_directives_refused("#SBATCH -J \"open", 1, "fatal: job: line 2: Unmatched `\"`");
	assert_directives_refused("#SBATCH --wrap=x", 255, "--wrap belongs on the command line");
	write_file("job", "\n\n#!/bin/sh\n#SBATCH --nope # it’s a comment\n");
	assert_refused("sbatch job", 255, "job:4: 'sbatch --help'");
}

REQUEST_TEST(a_typographic_character_is_named_and_corrected)
{
	assert_directives_refused("#SBATCH –J a", 255, "en dash (U+2013); write: #SBATCH -J a\n");
	assert_directives_refused("#SBATCH —mem=1G", 255, "em dash*write: #SBATCH --mem=1G\n");
	assert_directives_refused("#SBATCH -–mem=1G", 255, "write: #SBATCH --mem=1G\n");
	assert_directives_refused("#SBATCH --job‐name=a", 255, "write: #SBATCH --job-name=a\n");
	assert_directives_refused("#SBATCH -t 1–12", 255, "write: #SBATCH -t 1-12\n");
	assert_directives_refused("#SBATCH -J “a”", 255, "curly quote*write: #SBATCH -J \"a\"\n");
	assert_directives_refused("#SBATCH -J\u00a0a", 255, "no-break space*write: #SBATCH -J a\n");
	assert_string_equal(job_with("#SBATCH -J Zoë’s–run")->name, "Zoë’s–run");
	assert_string_equal(job_with("#SBATCH -J '“a”'")->name, "“a”");
}

REQUEST_TEST(a_shell_variable_in_a_directive_does_not_pass_unnoticed)
{
	assert_directives_refused("#SBATCH -o $HOME/a.out", 255, "job:2: no shell*write ~/");
	assert_directives_refused("#SBATCH --chdir=\"${SCRATCH}\"", 255, "Invalid --chdir");
	assert_text(warnings_of("#SBATCH -J $NAME"),
		    "job:2: no shell reads a directive, so --job-name is '$NAME' as it stands");
	assert_string_equal(job_with("#SBATCH -D '/$a'")->work_dir, "/$a");
}

REQUEST_TEST(directives_of_other_schedulers_do_not_pass_unnoticed)
{
	assert_directives_refused("#PBS -l nodes=2", 255, "not supported\n*job:2: ");
	assert_int_equal(job_of("sbatch --ignore-pbs job")->n_warnings, 0);
	assert_text(warnings_of("#SBATCH -N2\n#BSUB -n 2"),
		    "job:3: #PBS and #BSUB lines are ignored");
}

REQUEST_TEST(hetjob_starts_the_next_component)
{
	write_directives("#SBATCH -n1 -c2 -t5\n#SBATCH hetjob\n#SBATCH -n8 -o late");
	request *asked = parse("sbatch -J a : -N2 : -n3 job argument");
	assert_int_equal(asked->component_count, 3);
	JobSpec *second = asked->components[1].job;
	assert_true(second->shape->tasks == 8 && second->shape->min_nodes == 2);
	assert_true(second->shape->cpus_per_task == 0 && second->time_limit_s == 300);
	assert_string_equal(asked->components[0].tasks->argv[1], "argument");
	JobSpec *first = asked->components[0].job;
	assert_text(joined(first->warnings, first->n_warnings),
		    "--output of component 1 has no effect: the script runs in the first");
}

REQUEST_TEST(a_script_is_the_same_from_any_editor)
{
	assert_script_becomes("#!/bin/sh\r\n#SBATCH -H\r\n", "#!/bin/sh\n#SBATCH -H\n");
	assert_true(fixture.last->components[0].job->hold);
	assert_script_becomes("\xEF\xBB\xBF \r\n\t#!/bin/sh\r\n# caf\xE9\r\na\r\n",
			      "#!/bin/sh\n# caf\xE9\na\n");
	assert_script_becomes("#!/bin/sh\na\r\n", "#!/bin/sh\na\n");
	assert_script_becomes("#!/bin/sh\ra\r", "#!/bin/sh\na\n");
	assert_script_becomes("\xFF\xFE#\0!\0a\0\r\0\n\0", "#!a\n");
	assert_script_becomes("\xFE\xFF\0#\0!\0\xE9\0\r\0\n", "#!\xC3\xA9\n");
	assert_script_is_kept("#!/bin/sh\nprintf 'a\rb'");
}

REQUEST_TEST(binary_data_after_a_script_is_not_touched)
{
	assert_script_is_kept("#!/bin/sh\nexit\nlooks like text\r\n\0\r\n\r");
	assert_script_becomes("#!/bin/sh\r\nexit\r\n\x1F\x8B\r\n\0\r\n",
			      "#!/bin/sh\nexit\n\x1F\x8B\r\n\0\r\n");
	assert_script_becomes("#!/bin/sh\r\nexit\r\n\x89PNG\r\n\x1A\n\0",
			      "#!/bin/sh\nexit\n\x89PNG\r\n\x1A\n\0");
}

REQUEST_TEST(a_script_is_found_here_or_on_the_path)
{
	assert_int_equal(mkdir("bin", 0755), 0);
	write_file("bin/tool", "#!/bin/sh\n");
	g_autofree char *expected = g_strconcat(fixture.folder, "/bin/tool|-n|:", NULL);
	TaskSpec *tasks = tasks_of("sbatch ./bin/tool -n :");
	assert_text(joined(tasks->argv, tasks->n_argv), expected);
	tasks = tasks_of("PATH=/nowhere:bin sbatch tool -n :");
	assert_text(joined(tasks->argv, tasks->n_argv), expected);
	assert_string_equal(fixture.last->script_name, "tool");
	assert_string_equal(tasks_of("sbatch --wrap x")->argv[0], "");
}

REQUEST_TEST(what_is_no_script_is_refused)
{
	write_file("empty", "");
	write_file("blank", " \n");
	write_file("plain", "true\n");
	assert_refused("sbatch empty", 1, "error: Batch script is empty!\n");
	assert_refused("sbatch blank", 1, "error: Batch script contains only whitespace!\n");
	assert_refused("sbatch plain", 1, "This does not look like a batch script.*#!/bin/bash");
	assert_refused("sbatch /bin/sh", 1, "is not text");
	assert_refused("sbatch missing", 1, "error: Unable to open file missing\n");
	assert_refused("sbatch .", 1, "Is a directory");
	assert_refused("sbatch /dev/zero", 1, "larger than the limit");
	assert_refused("sbatch --wrap a b", 1,
		       "error: Script arguments not permitted with --wrap option\n");
}

REQUEST_TEST(a_description_beyond_the_limit_is_refused)
{
	g_autofree char *comment = g_strnfill(JOB_SPEC_MAX_BYTES, 'x');
	g_autofree char *line = g_strconcat("#SBATCH --comment=", comment, NULL);
	assert_directives_refused(line, 1, "the comment is too long: it has 2097152 bytes");
}
