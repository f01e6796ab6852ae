/* Starting, signalling and reaping this node's tasks.
 *
 * The first task starts apart from the rest, because until then a failed launch can be tried again.
 * Each task leads a process group. A task counts as unfinished until it has exited, and so has its
 * task epilog if there is one. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/rlimit.h"
#include "base/text.h"
#include "node/shepherd/internal.h"

/* From fork to exec. The shepherd has one thread, so the child may allocate. */

#define PROLOG_OUTPUT_MAX_BYTES MIB
#define RETRY_PAUSE_US 250000
/* A minute's worth. The shortage may be the task's own limit, or the other tasks that wait too. */
#define MOST_RETRIES 240

G_GNUC_PRINTF(1, 2) static void complain(const char *format, ...)
{
	g_autofree char *message = FORMATTED(format);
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
	/* In a child, libuv closes whatever now has the numbers of its own descriptors. So the pipe
	 * is in place before the fork. */
	auto_close int own_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	bool is_ready = piped == 0 && own_output >= 0 && dup2(ends[1], STDOUT_FILENO) >= 0;
	while (is_ready && (pid = fork()) < 0 && waits_out_shortage(path, &retries))
		continue;
	if (pid == 0) {
		environment_set(own->env, "SLURM_SCRIPT_CONTEXT", "prolog_task");
		execute((char *[]){ (char *)path, NULL }, own->env);
	}
	if (pid < 0) {
		complain("cannot start the task prolog: %s", g_strerror(errno));
		_exit(1);
	}
	dup2(own_output, STDOUT_FILENO);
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

/* In the forked child. */
G_NORETURN static void exec_task(const shepherd *self, task *own)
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

G_NORETURN static void exec_epilog(const shepherd *self, task *own)
{
	setpgid(0, 0);
	enter_task(self, own);
	/* What it prints is no part of the task's output. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	environment_set(own->env, "SLURM_SCRIPT_CONTEXT", "epilog_task");
	execute((char *[]){ self->spec->task_epilog, NULL }, own->env);
}

/* In the shepherd: starting, signalling and reaping. */

static void close_streams(task *own)
{
	for (int i = 0; i <= STDERR_FILENO; i++)
		file_close(&own->streams[i]);
}

static bool prepare_node(shepherd *self, GError **error)
{
	self->binding = binding_new(self->spawn, self->here, self->task_count, error);
	if (!self->binding)
		return false;
	/* A batch script's variables are those that it hands on to its steps. */
	if (self->step->id != STEP_BATCH)
		binding_set_variables(self->binding, self->env);
	if (self->spec->container)
		self->container = container_new(self->spawn, self->spec, self->env, error);
	return !self->spec->container || self->container;
}

static bool start_task(shepherd *self, task *own, GError **error)
{
	/* The first streams are opened before all else, so that a batch job's log can say what
	 * failed. */
	if (!streams_open(self, own, error) || (own->local_id == 0 && !prepare_node(self, error)))
		return false;
	own->env = variables_for_task(self, own);
	if (self->wireup &&
	    !wireup_prepare_task(self->wireup, own->rank, own->env, &own->wireup_fd, error))
		return false;
	if (own->local_id == 0 && !spool_begin(self->spool, error))
		return false;
	pid_t pid = self->method->fork(&self->processes);
	if (pid == 0)
		exec_task(self, own);
	if (pid < 0)
		return fail_errno(error, "cannot start task %u", own->rank);
	/* Both sides do this, so that the group exists whichever runs first. */
	if (!own->on_terminal)
		setpgid(pid, pid);
	own->pid = pid;
	own->awaits_container = self->container && !own->on_terminal;
	self->unfinished++;
	file_close(&own->wireup_fd);
	if (!self->spec->task_epilog) {
		close_streams(own);
		g_clear_pointer(&own->env, environment_free);
	}
	return true;
}

bool tasks_start_first(shepherd *self, GError **error)
{
	const plan *whole = self->plan;
	g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(task));
	for (uint32_t rank = 0; rank < whole->task_count; rank++) {
		task each = { rank, tasks->len, .streams = { -1, -1, -1 }, .wireup_fd = -1 };
		if (whole->task_nodes[rank] == whole->launch->node)
			g_array_append_val(tasks, each);
	}
	self->task_count = tasks->len;
	self->tasks = g_array_steal(tasks, NULL);
	return !self->task_count || start_task(self, self->tasks, error);
}

bool tasks_start_rest(shepherd *self, GError **error)
{
	for (uint32_t i = 1; i < self->task_count; i++) {
		if (!start_task(self, &self->tasks[i], error))
			return false;
	}
	usage_start(self);
	if (self->frozen)
		self->method->freeze(&self->processes, true);
	return true;
}

void tasks_freeze(shepherd *self, bool frozen)
{
	if (frozen == self->frozen || (frozen && self->ending))
		return;
	self->frozen = frozen;
	self->method->freeze(&self->processes, frozen);
}

void tasks_signal(shepherd *self, int signal, bool task_only)
{
	if (signal == SIGCONT && self->frozen)
		return;
	if (signal == SIGKILL && !task_only) {
		process_signal_descendants(getpid(), SIGKILL);
		return;
	}
	for (uint32_t i = 0; i < self->task_count; i++) {
		task *each = &self->tasks[i];
		if (each->awaits_container && signal != SIGKILL)
			sigaddset(&each->held_signals, signal);
		else if (each->pid && (task_only || kill(-each->pid, signal) < 0))
			kill(each->pid, signal);
	}
}

/* One message for the tasks that ended alike. Leaves `exited` empty. */
static void report(shepherd *self, GPtrArray *exited)
{
	while (exited->len > 0) {
		g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		TasksExited exits = TASKS_EXITED__INIT;
		exits.node = self->plan->launch->node;
		exits.wait_status = ((const task *)exited->pdata[0])->wait_status;
		for (guint i = exited->len; i-- > 0;) {
			const task *each = exited->pdata[i];
			if (each->wait_status == exits.wait_status) {
				g_array_append_val(ranks, each->rank);
				g_ptr_array_remove_index_fast(exited, i);
			}
		}
		exits.ranks = (uint32_t *)ranks->data;
		exits.n_ranks = ranks->len;
		tree_send_up(self, MESSAGE(TASKS_EXITED, tasks_exited, &exits));
	}
}

void tasks_report_again(shepherd *self)
{
	g_autoptr(GPtrArray) exited = g_ptr_array_new();
	for (uint32_t i = 0; i < self->task_count; i++) {
		if (!self->tasks[i].pid)
			g_ptr_array_add(exited, &self->tasks[i]);
	}
	report(self, exited);
}

static void finish_task(shepherd *self, task *own)
{
	own->epilog_pid = 0;
	close_streams(own);
	self->unfinished--;
}

static void on_task_exit(shepherd *self, task *own, int wait_status)
{
	own->pid = 0;
	own->awaits_container = false;
	own->wait_status = memory_task_status(self, wait_status);
	if (!self->status_fixed)
		self->result.wait_status = wait_status_worst(self->result.wait_status, wait_status);
	input_writer_close(own->input_writer);
	/* So that its last output comes before the report of its exit. */
	output_drain(own->pumps[STDOUT_FILENO], false);
	output_drain(own->pumps[STDERR_FILENO], false);
	own->epilog_pid = self->spec->task_epilog ? self->method->fork(&self->processes) : -1;
	if (own->epilog_pid == 0)
		exec_epilog(self, own);
}

static task *find_task(const shepherd *self, pid_t pid)
{
	for (uint32_t i = 0; i < self->task_count; i++) {
		if (self->tasks[i].pid == pid || self->tasks[i].epilog_pid == pid)
			return &self->tasks[i];
	}
	/* A task that ends at once may be reaped before the runtime that started it. */
	for (uint32_t i = 0; i < self->task_count; i++) {
		task *each = &self->tasks[i];
		if (each->awaits_container && container_task_pid(self->container, i) == pid) {
			each->pid = pid;
			each->awaits_container = false;
			return each;
		}
	}
	return NULL;
}

/* A runtime that has succeeded leaves us its task, which now gets the signals that it missed. */
static bool adopt_container(shepherd *self, task *own, int wait_status)
{
	pid_t pid = own->awaits_container && wait_status == 0
			    ? container_task_pid(self->container, own->local_id)
			    : 0;
	if (!pid)
		return false;
	own->pid = pid;
	own->awaits_container = false;
	if (self->ending)
		sigaddset(&own->held_signals, SIGTERM);
	for (int signal = 1; signal < NSIG; signal++) {
		if (sigismember(&own->held_signals, signal) == 1)
			kill(pid, signal);
	}
	return true;
}

/* Under --no-kill the step goes on without a node that has failed, and may miss its ranks. */
static bool ends_alone(const shepherd *self)
{
	return self->result.cause == CAUSE_NODE_FAILURE && self->plan->launch->no_kill;
}

void tasks_reap(shepherd *self)
{
	g_autoptr(GPtrArray) exited = g_ptr_array_new();
	int wait_status = 0;
	struct rusage used;
	for (pid_t pid = 0; (pid = wait4(-1, &wait_status, WNOHANG, &used)) > 0;) {
		task *own = find_task(self, pid);
		usage_note_reaped(self, own && own->pid == pid ? own : NULL, &used);
		if (own && adopt_container(self, own, wait_status))
			continue;
		if (own && own->pid == pid) {
			on_task_exit(self, own, wait_status);
			g_ptr_array_add(exited, own);
		} else if (own) {
			finish_task(self, own);
		} else if (self->wireup && !self->ending) {
			wireup_child_exited(self->wireup, pid, wait_status);
		}
	}
	g_autoptr(GPtrArray) to_report = g_ptr_array_copy(exited, NULL, NULL);
	report(self, to_report);
	FOR_POINTERS (task *, own, exited) {
		bool out_of_memory = own->wait_status == WAIT_OUT_OF_MEMORY;
		if (self->wireup && (!self->ending || ends_alone(self)))
			wireup_task_exited(self->wireup, own->rank,
					   out_of_memory ? SIGKILL : own->wait_status);
		if (own->epilog_pid < 0)
			finish_task(self, own);
	}
	input_review(self);
}
