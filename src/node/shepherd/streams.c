/* What each of a task's standard streams is connected to: nothing, a file, srun, or a terminal. */
#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "node/launch/pattern.h"
#include "node/shepherd/internal.h"

static char *expand(const shepherd *self, const task *own, const char *pattern)
{
	pattern_values values = { self->job, plan_step_id(self->step), self->spawn->node,
				  self->plan->launch->node, own->rank };
	return pattern_expand(pattern, &values, self->spec->work_dir);
}

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static bool check(int fd, GError **error)
{
	return fd >= 0 || fail_errno(error, "cannot open a task's streams");
}

static bool connect_nothing(task *own, int stream, GError **error)
{
	return check(own->streams[stream] = open("/dev/null", O_RDWR | O_CLOEXEC), error);
}

static bool open_input(shepherd *self, task *own, GError **error)
{
	const Streams *streams = self->spec->streams;
	int *fd = &own->streams[STDIN_FILENO];
	if (streams->has_input_rank && streams->input_rank != own->rank)
		return connect_nothing(own, STDIN_FILENO, error);
	if (streams->input) {
		g_autofree char *path = expand(self, own, streams->input);
		*fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
		return *fd >= 0 || fail_errno(error, "cannot read %s", path);
	}
	if (self->step->id == STEP_BATCH)
		return connect_nothing(own, STDIN_FILENO, error);
	int ends[2];
	if (!check(pipe2(ends, O_CLOEXEC), error))
		return false;
	*fd = ends[0];
	own->input_writer = input_writer_new(self, ends[1]);
	return true;
}

/* Each file is opened, and so truncated, once for all tasks and both streams. It stays open. */
static int open_file(shepherd *self, const task *own, const char *pattern, GError **error)
{
	if (!self->files)
		self->files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *path = expand(self, own, pattern);
	int fd = GPOINTER_TO_INT(g_hash_table_lookup(self->files, path));
	/* srun has already truncated a file that several nodes may write. */
	bool append = self->spec->streams->append ||
		      (self->step->id != STEP_BATCH && !pattern_varies(pattern));
	if (!fd && (fd = pattern_open_output(path, self->spec->work_dir, append, error)) >= 0)
		g_hash_table_insert(self->files, g_steal_pointer(&path), GINT_TO_POINTER(fd));
	return fd;
}

static bool open_terminal(int ends[2], const Terminal *size, GError **error)
{
	struct winsize window = { size ? (uint16_t)size->rows : 0,
				  size ? (uint16_t)size->columns : 0 };
	if (openpty(&ends[0], &ends[1], NULL, NULL, &window) < 0)
		return fail_errno(error, "cannot open a pseudo-terminal");
	fcntl(ends[0], F_SETFD, FD_CLOEXEC);
	fcntl(ends[1], F_SETFD, FD_CLOEXEC);
	return true;
}

/* The C library writes each line at once only to a terminal, so --unbuffered gives it a raw one. */
static bool open_channel(int ends[2], bool as_terminal, GError **error)
{
	if (!as_terminal || !open_terminal(ends, NULL, NULL))
		return check(pipe2(ends, O_CLOEXEC), error);
	struct termios modes;
	if (tcgetattr(ends[1], &modes) == 0) {
		cfmakeraw(&modes);
		tcsetattr(ends[1], TCSANOW, &modes);
	}
	return true;
}

static bool open_output(shepherd *self, task *own, int stream, GError **error)
{
	const Streams *streams = self->spec->streams;
	bool is_error = stream == STDERR_FILENO;
	if (is_error ? streams->has_error_rank && streams->error_rank != own->rank
		     : streams->has_output_rank && streams->output_rank != own->rank)
		return connect_nothing(own, stream, error);
	bool follows_output = !streams->error && self->step->id == STEP_BATCH;
	const char *pattern = is_error && !follows_output ? streams->error : streams->output;
	int file = pattern ? open_file(self, own, pattern, error) : -1;
	if (pattern && file < 0)
		return false;
	if (is_error && self->step->id == STEP_BATCH)
		self->notes = file;
	if (file >= 0 && !streams->label && !streams->unbuffered)
		return check(own->streams[stream] = duplicate(file), error);
	int ends[2];
	if (!open_channel(ends, streams->unbuffered && !is_error, error))
		return false;
	own->streams[stream] = ends[1];
	own->pumps[stream] = output_pump_new(self, own, (uint32_t)stream, ends[0], file);
	return true;
}

/* Under --pty task 0 has the terminal, and the others have no streams. */
static bool open_interactive(shepherd *self, task *own, GError **error)
{
	if (own->rank > 0)
		return connect_nothing(own, STDIN_FILENO, error) &&
		       connect_nothing(own, STDOUT_FILENO, error) &&
		       connect_nothing(own, STDERR_FILENO, error);
	int ends[2];
	if (!open_terminal(ends, self->plan->launch->terminal, error))
		return false;
	auto_close int slave = ends[1];
	self->terminal = ends[0];
	own->on_terminal = true;
	for (int i = 0; i <= STDERR_FILENO; i++) {
		if (!check(own->streams[i] = duplicate(slave), error))
			return false;
	}
	int to_read = duplicate(self->terminal);
	int to_write = duplicate(self->terminal);
	if (!check(MIN(to_read, to_write), error))
		return false;
	own->pumps[STDOUT_FILENO] = output_pump_new(self, own, STDOUT_FILENO, to_read, -1);
	own->input_writer = input_writer_new(self, to_write);
	return true;
}

/* Output comes first, so that a batch job's log can say that its input is missing. */
bool streams_open(shepherd *self, task *own, GError **error)
{
	if (self->plan->launch->terminal)
		return open_interactive(self, own, error);
	return open_output(self, own, STDOUT_FILENO, error) &&
	       open_output(self, own, STDERR_FILENO, error) && open_input(self, own, error);
}

void streams_resize(shepherd *self, const Terminal *size)
{
	struct winsize window = { (uint16_t)size->rows, (uint16_t)size->columns };
	if (self->terminal >= 0)
		ioctl(self->terminal, TIOCSWINSZ, &window);
}
