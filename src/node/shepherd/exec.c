/* From fork to exec. The shepherd has one thread, so the child may allocate. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/rlimit.h"
#include "base/text.h"
#include "node/shepherd/internal.h"

#define PROLOG_OUTPUT_MAX_BYTES MIB
#define RETRY_PAUSE_US 250000
/* A minute's worth. The shortage may be the task's own limit, or the other tasks that wait too. */
#define MOST_RETRIES 240

G_GNUC_PRINTF(1, 2) static void complain(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *printable = text_printable(message);
	dprintf(STDERR_FILENO, "slurmstepd: error: %s\n", printable);
}

G_NORETURN static void give_up(const GError *error)
{
	complain("%s", error->message);
	_exit(1);
}

/* After a call that has failed: pauses and returns true, if it may work later. Keeps errno if not.
 */
static bool waits_out_shortage(const char *program, unsigned *retries)
{
	if (!error_is_exhaustion(errno) || *retries == MOST_RETRIES)
		return false;
	if ((*retries)++ == 0)
		complain("cannot start %s yet, retrying: %s", program, g_strerror(errno));
	g_usleep(RETRY_PAUSE_US);
	return true;
}

/* The shepherd's own descriptors 0 to 2 are open, so none of these is among them. */
static void take_descriptors(const shepherd *self, const task *own)
{
	for (int i = 0; i <= STDERR_FILENO; i++)
		dup2(own->streams[i], i);
	if (own->wireup_fd >= 0) {
		dup2(own->wireup_fd, WIREUP_TASK_FD);
		fcntl(WIREUP_TASK_FD, F_SETFD, 0);
	}
	int next = WIREUP_TASK_FD + (own->wireup_fd >= 0);
	if (self->container && container_keep_descriptor(self->container, next))
		next++;
	file_close_from(next);
}

static void enter_folder(const shepherd *self, task *own)
{
	const char *folder = self->spec->work_dir;
	if (chdir(folder) < 0) {
		complain("couldn't chdir to `%s': %s: going to /tmp instead", folder,
			 g_strerror(errno));
		folder = "/tmp";
		if (chdir(folder) < 0)
			_exit(errno);
	}
	/* A name through a link is kept, as long as it is this folder's. */
	environ = (char **)environment_strv(own->env);
	if (environment_get(own->env, "PWD")) {
		g_autofree char *name = g_get_current_dir();
		environment_set(own->env, "PWD", name);
	}
}

static void enter_task(const shepherd *self, task *own)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	take_descriptors(self, own);
	enter_folder(self, own);
	g_autoptr(GError) error = NULL;
	if (!binding_apply(self->binding, own->local_id, &error))
		give_up(error);
	rlimit_restore_files();
	process_reset_signals();
}

G_NORETURN static void execute(char *const *argv, const environment *env)
{
	environ = (char **)environment_strv(env);
	for (unsigned retries = 0;
	     execvp(argv[0], argv) < 0 && waits_out_shortage(argv[0], &retries);)
		continue;
	/* Like Slurm, also look in the working folder. */
	int cause = errno;
	if (cause == ENOENT && !strchr(argv[0], '/') && access(argv[0], X_OK) == 0)
		execv(argv[0], argv);
	complain("execve(): %s: %s", argv[0], g_strerror(cause));
	_exit(cause);
}

G_NORETURN static void execute_in_container(const shepherd *self, task *own, char *const *argv)
{
	container_task wanted = { own->local_id, argv, own->env, own->on_terminal,
				  own->wireup_fd >= 0 };
	GError *error = NULL;
	container_exec(self->container, &wanted, &error);
	give_up(error);
}

static void obey_prolog_line(task *own, char *line)
{
	if (g_str_has_prefix(line, "export "))
		environment_put(own->env, g_strchug(line + strlen("export ")));
	else if (g_str_has_prefix(line, "unset "))
		environment_set(own->env, g_strstrip(line + strlen("unset ")), NULL);
	else if (g_str_has_prefix(line, "print "))
		dprintf(STDOUT_FILENO, "%s\n", line + strlen("print "));
}

/* What it prints can set and unset the task's variables. If it fails, so does the task. */
static void run_prolog(const char *path, task *own)
{
	int ends[2];
	unsigned retries = 0;
	int piped = 0;
	while ((piped = pipe2(ends, O_CLOEXEC)) < 0 && waits_out_shortage(path, &retries))
		continue;
	pid_t pid = -1;
	while (piped == 0 && (pid = process_fork_bare()) < 0 && waits_out_shortage(path, &retries))
		continue;
	if (pid == 0) {
		dup2(ends[1], STDOUT_FILENO);
		environment_set(own->env, "SLURM_SCRIPT_CONTEXT", "prolog_task");
		execute((char *[]){ (char *)path, NULL }, own->env);
	}
	if (pid < 0) {
		complain("cannot start the task prolog: %s", g_strerror(errno));
		_exit(1);
	}
	close(ends[1]);
	g_autoptr(GString) output = file_read_fd(ends[0], path, PROLOG_OUTPUT_MAX_BYTES, NULL);
	close(ends[0]);
	int status = 0;
	waitpid(pid, &status, 0);
	if (status || !output) {
		complain("the task prolog %s failed with status %d", path,
			 process_shell_status(status));
		_exit(1);
	}
	text_normalize(output);
	g_auto(GStrv) lines = g_strsplit(output->str, "\n", -1);
	for (char **line = lines; *line; line++)
		obey_prolog_line(own, *line);
}

/* Where programs may not run from the spool's file system, this does what the kernel would. */
static void add_interpreter(GStrvBuilder *argv, const char *script)
{
	char line[256] = { 0 };
	auto_close int fd = open(script, O_RDONLY | O_CLOEXEC);
	if (access(script, X_OK) == 0 || fd < 0 || read(fd, line, sizeof(line) - 1) < 2)
		return;
	line[strcspn(line, "\n")] = '\0';
	g_auto(GStrv) words = g_strsplit_set(g_strstrip(line + strlen("#!")), " \t", 2);
	for (char **word = words; *word; word++)
		g_strv_builder_add(argv, g_strchug(*word));
}

static GStrv batch_argv(const shepherd *self)
{
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	add_interpreter(argv, self->spawn->script_path);
	g_strv_builder_add(argv, self->spawn->script_path);
	for (size_t i = 1; i < self->spec->n_argv; i++)
		g_strv_builder_add(argv, self->spec->argv[i]);
	return g_strv_builder_end(argv);
}

void exec_task(const shepherd *self, task *own)
{
	if (own->on_terminal) {
		setsid();
		ioctl(own->streams[STDIN_FILENO], TIOCSCTTY, 0);
	} else {
		setpgid(0, 0);
	}
	enter_task(self, own);
	binding_report(self->binding, own->rank, own->local_id);
	if (self->plan->launch->broadcast)
		_exit(sbcast_receive(self->plan->launch->broadcast));
	environment_setf(own->env, "SLURM_TASK_PID", "%d", getpid());
	if (self->spec->task_prolog)
		run_prolog(self->spec->task_prolog, own);
	GStrv argv = self->spawn->script_path ? batch_argv(self) : plan_argv(self->plan, own->rank);
	for (size_t i = 0; i < self->spec->n_limits; i++)
		rlimit_apply(self->spec->limits[i]->name, self->spec->limits[i]->soft);
	if (self->container)
		execute_in_container(self, own, argv);
	execute(argv, own->env);
}

void exec_epilog(const shepherd *self, task *own)
{
	setpgid(0, 0);
	enter_task(self, own);
	/* What it prints is no part of the task's output. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	environment_set(own->env, "SLURM_SCRIPT_CONTEXT", "epilog_task");
	execute((char *[]){ self->spec->task_epilog, NULL }, own->env);
}
