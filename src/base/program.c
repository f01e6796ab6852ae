#include "base/program.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"

static void prepare_child(void *data)
{
	const program_spec *self = data;
	if (self->leads == PROGRAM_OWN_GROUP)
		setpgid(0, 0);
	else if (self->leads != PROGRAM_IN_GROUP)
		setsid();
	process_reset_signals();
	sigprocmask(SIG_SETMASK, self->mask, NULL);
}

pid_t program_start(const program_spec *self, GError **error)
{
	GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_SEARCH_PATH_FROM_ENVP |
			    G_SPAWN_CLOEXEC_PIPES |
			    (self->renamed ? G_SPAWN_FILE_AND_ARGV_ZERO : 0) |
			    (self->leads == PROGRAM_DAEMON ? 0 : G_SPAWN_DO_NOT_REAP_CHILD) |
			    (self->fds[1] || self->pipes[1] ? 0 : G_SPAWN_STDOUT_TO_DEV_NULL) |
			    (self->fds[2] || self->pipes[2] ? 0 : G_SPAWN_STDERR_TO_DEV_NULL);
	int fds[3];
	for (int i = 0; i < 3; i++)
		fds[i] = self->fds[i] > STDERR_FILENO ? self->fds[i] : -1;
	pid_t pid = 0;
	g_spawn_async_with_pipes_and_fds(
		self->dir, (const char *const *)self->argv,
		self->env ? (const char *const *)environment_strv(self->env) : NULL, flags,
		prepare_child, (void *)self, fds[0], fds[1], fds[2], self->fds + 3, (int[]){ 3, 4 },
		self->fds[4] ? 2 : self->fds[3] != 0, &pid, self->pipes[0], self->pipes[1],
		self->pipes[2], error);
	return pid;
}

pid_t program_start_command(const program_spec *self, pid_t group,
			    int (*failed)(const char *name, bool is_folder))
{
	pid_t pid = process_fork_blocked();
	if (pid)
		return pid;
	environ = (char **)environment_strv(self->env);
	if (group)
		setpgid(0, group);
	if (self->mask)
		sigprocmask(SIG_SETMASK, self->mask, NULL);
	else
		process_reset_signals();
	if (self->dir && chdir(self->dir) < 0)
		_exit(failed(self->dir, true));
	execvp(self->argv[0], self->argv);
	_exit(failed(self->argv[0], false));
}

int program_wait(pid_t pid)
{
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

typedef struct {
	uv_process_t process;
	program_callback *exited;
	void *context;
} child;

static void on_closed(uv_handle_t *handle)
{
	g_free(handle);
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal)
{
	const child *ended = (child *)process;
	uv_close((uv_handle_t *)process, on_closed);
	if (ended->exited)
		ended->exited(ended->context, process->pid, (int)status, signal);
}

pid_t program_start_on(uv_loop_t *loop, const program_spec *self, program_callback *exited,
		       void *context)
{
	uv_stdio_container_t fds[PROGRAM_FDS];
	for (int i = 0; i < PROGRAM_FDS; i++)
		fds[i] = (uv_stdio_container_t){ self->fds[i] ? UV_INHERIT_FD : UV_IGNORE,
						 .data.fd = self->fds[i] };
	uv_process_options_t options = {
		.exit_cb = on_child_exit,
		.file = self->argv[0],
		.args = (char **)self->argv + self->renamed,
		.env = self->env ? (char **)environment_strv(self->env) : NULL,
		.cwd = self->dir,
		.flags = UV_PROCESS_DETACHED,
		.stdio_count = PROGRAM_FDS,
		.stdio = fds,
	};
	child *started = g_memdup2(&(child){ .exited = exited, .context = context }, sizeof(child));
	int status = uv_spawn(loop, &started->process, &options);
	if (status == 0)
		return started->process.pid;
	uv_close((uv_handle_t *)started, on_closed);
	errno = -status;
	return 0;
}
