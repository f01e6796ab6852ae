#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "unit.h"

#include "base/program.h"

/* What the script prints, with `spec` for all else. */
static char *output_of(const char *script, program_spec spec)
{
	auto_close int out = -1;
	spec.argv = (char *[]){ "sh", "-c", (char *)script, NULL };
	spec.pipes[STDOUT_FILENO] = &out;
	pid_t pid = program_start(&spec, NULL);
	assert_true(pid > 0);
	GString *text = file_read_fd(out, "output", 4096, NULL);
	assert_int_equal(program_wait(pid), 0);
	return g_strchomp(g_string_free(text, FALSE));
}

TEST(a_program_gets_only_the_descriptors_that_it_is_given)
{
	int ends[2];
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	auto_close int given = ends[0];
	auto_close int other = ends[1];
	assert_int_equal(fcntl(other, F_SETFD, 0), 0);
	g_autofree char *script = g_strdup_printf(
		"for fd in 0 2 3 %d; do readlink /proc/$$/fd/$fd | cut -d: -f1; done", other);
	g_autofree char *seen = output_of(script, (program_spec){ .fds[3] = given });
	assert_string_equal(seen, "/dev/null\n/dev/null\npipe");
}

TEST(a_program_ignores_no_signal_that_its_parent_does)
{
	signal(SIGUSR1, SIG_IGN);
	g_autofree char *seen = output_of("grep SigIgn /proc/$$/status", (program_spec){ 0 });
	signal(SIGUSR1, SIG_DFL);
	assert_string_equal(seen, "SigIgn:\t0000000000000000");
}

static void note_status(void *context, pid_t pid, int status, int signal)
{
	*(int *)context = status;
}

TEST(a_loop_tells_the_status_or_why_nothing_ran)
{
	uv_loop_t *loop = uv_default_loop();
	int status = -1;
	program_spec missing = { (char *[]){ "/no/such/program", NULL } };
	assert_int_equal(program_start_on(loop, &missing, note_status, &status), 0);
	assert_int_equal(errno, ENOENT);
	program_spec named = { (char *[]){ "/bin/sh", "7", "-c", "exit $0", NULL },
			       .renamed = true };
	assert_true(program_start_on(loop, &named, note_status, &status) > 0);
	uv_run(loop, UV_RUN_DEFAULT);
	assert_int_equal(status, 7);
}
