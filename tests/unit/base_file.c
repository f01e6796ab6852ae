#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "unit.h"

#include "base/log.h"

static void assert_child_succeeds(pid_t child)
{
	int status = -1;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

TEST(reading_stops_at_the_limit)
{
	g_autoptr(GError) error = NULL;
	write_file("five", "12345");
	g_autoptr(GString) text = file_read("five", 5, NULL);
	assert_string_equal(text->str, "12345");
	assert_null(file_read("five", 4, &error));
	assert_int_equal(error->code, ERROR_INVALID);
	assert_null(file_read("/dev/zero", MIB, NULL));
	assert_null(file_read(".", MIB, NULL));
}

TEST(a_non_blocking_pipe_loses_nothing)
{
	int ends[2];
	assert_int_equal(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
	g_autofree char *sent = g_strnfill(MIB, 'x');
	pid_t child = fork();
	if (!child)
		_exit(!file_write_all(ends[1], sent, MIB));
	file_close(&ends[1]);
	g_autoptr(GString) got = file_read_fd(ends[0], "the pipe", MIB, NULL);
	assert_string_equal(got->str, sent);
	assert_child_succeeds(child);
	file_close(&ends[0]);
}

TEST(removing_a_tree_follows_no_link)
{
	assert_int_equal(g_mkdir_with_parents("tree/branch", 0700), 0);
	assert_int_equal(g_mkdir_with_parents("outside", 0700), 0);
	write_file("tree/branch/leaf", "");
	write_file("outside/precious", "");
	assert_int_equal(symlink("../outside", "tree/link"), 0);
	file_remove_tree("tree");
	assert_int_equal(access("tree", F_OK), -1);
	assert_int_equal(access("outside/precious", F_OK), 0);
}

TEST(a_lock_shuts_out_others_until_it_is_closed)
{
	assert_int_equal(file_lock_holder("lock"), 0);
	int lock = file_lock("lock", false, NULL);
	assert_true(lock >= 0);
	pid_t child = fork();
	if (!child) {
		GError *error = NULL;
		_exit(file_lock("lock", false, &error) >= 0 || error->code != ERROR_FULL ||
		      file_lock_holder("lock") != getppid());
	}
	assert_child_succeeds(child);
	child = fork();
	if (!child)
		_exit(file_lock("lock", true, NULL) < 0);
	file_close(&lock);
	assert_child_succeeds(child);
	assert_int_equal(file_lock_holder("lock"), 0);
}

TEST(closed_standard_descriptors_are_filled)
{
	pid_t child = fork();
	if (!child) {
		file_close_from(STDOUT_FILENO);
		bool closed = fcntl(STDERR_FILENO, F_GETFD) < 0;
		file_open_standard();
		_exit(!closed || fcntl(STDOUT_FILENO, F_GETFD) || fcntl(STDERR_FILENO, F_GETFD));
	}
	assert_child_succeeds(child);
}

TEST(a_log_entry_cannot_forge_a_line)
{
	pid_t child = fork();
	if (!child) {
		dup2(open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
		log_error("job %s", "a\nb");
		_exit(0);
	}
	assert_child_succeeds(child);
	g_autoptr(GString) log = file_read("log", KIB, NULL);
	assert_int_equal(log->str[0], '[');
	assert_string_equal(strchr(log->str, ']'), "] error: job a\\nb\n");
}

TEST(a_full_log_is_kept_until_it_can_be_copied)
{
	pid_t child = fork();
	if (child == 0) {
		dup2(open("full", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDERR_FILENO);
		log_rotate("full");
		struct rlimit files;
		if (ftruncate(STDERR_FILENO, 8 * MIB) < 0 || getrlimit(RLIMIT_NOFILE, &files) < 0)
			_exit(1);
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max });
		log_error("out of descriptors");
		setrlimit(RLIMIT_NOFILE, &files);
		log_info("better");
		_exit(0);
	}
	assert_child_succeeds(child);
	g_autoptr(GString) older = file_read("full.1", 9 * MIB, NULL);
	assert_non_null(older);
	assert_true(g_str_has_suffix(older->str + 8 * MIB, "out of descriptors\n"));
	g_autoptr(GString) log = file_read("full", KIB, NULL);
	assert_string_equal(strchr(log->str, ']'), "] better\n");
}
