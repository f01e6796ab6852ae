/* Starting, signalling and reaping this node's tasks.
 *
 * The first task starts apart from the rest, because until then a failed launch can be tried again.
 * Each task leads a process group. A task counts as unfinished until it has exited, and so has its
 * task epilog if there is one. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "node/shepherd/internal.h"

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
	for (guint i = 0; i < exited->len; i++) {
		task *own = exited->pdata[i];
		bool out_of_memory = own->wait_status == WAIT_OUT_OF_MEMORY;
		if (self->wireup && (!self->ending || ends_alone(self)))
			wireup_task_exited(self->wireup, own->rank,
					   out_of_memory ? SIGKILL : own->wait_status);
		if (own->epilog_pid < 0)
			finish_task(self, own);
	}
	input_review(self);
}
