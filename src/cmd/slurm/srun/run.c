/* srun at the root of the step tree. Nothing here needs the controller: exits come up the tree, and
 * reach the controller through the agents. The link is kept for events, and so that at the end the
 * step's record is current. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bitset.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/tree.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slurm/srun/console.h"
#include "cmd/slurm/srun/internal.h"
#include "cmd/slurm/srun/terminal.h"
#include "cmd/slurm/srun/x11.h"
#include "core/job/time_limit.h"
#include "core/job/usage.h"
#include "mpi/wireup.h"

/* What srun knows of each task: running, exited, or lost with its node. */

typedef enum {
	TASK_RUNNING,
	TASK_EXITED,
	TASK_FAILED,
	TASK_LOST,
} task_state;

typedef struct {
	const plan *step;
	uint8_t *states; /* by rank */
	uint32_t running;
	int exit_status;
} task_states;

static task_states *task_states_new(const plan *step, arena *pool)
{
	task_states *self = arena_array(pool, task_states, 1);
	*self = (task_states){ step, arena_array(pool, uint8_t, step->task_count),
			       step->task_count };
	return self;
}

/* "task 3" or "tasks 0-2". */
static char *name_tasks(const bitset *ranks)
{
	g_autofree char *list = bitset_format(ranks);
	return g_strdup_printf("task%s %s", bitset_count(ranks) == 1 ? "" : "s", list);
}

static void report_exits(const task_states *self, const TasksExited *exited, const bitset *ranks)
{
	int status = exited->wait_status;
	const char *node = self->step->node_names[exited->node];
	g_autofree char *tasks = name_tasks(ranks);
	if (status == WAIT_OUT_OF_MEMORY)
		report_error("%s: %s: Out Of Memory", node, tasks);
	else if (WIFSIGNALED(status))
		report_error("%s: %s: %s%s", node, tasks, strsignal(WTERMSIG(status)),
			     WCOREDUMP(status) ? " (core dumped)" : "");
	else
		report_error("%s: %s: Exited with exit code %d", node, tasks, WEXITSTATUS(status));
}

/* Notes the exits, and names the tasks that failed unless `quiet`. False if all were known
 * already. */
static bool task_states_note_exits(task_states *self, const TasksExited *exited, bool quiet)
{
	g_auto(bitset) ranks = { 0 };
	for (size_t i = 0; exited->node < self->step->node_count && i < exited->n_ranks; i++) {
		uint32_t rank = exited->ranks[i];
		if (rank >= self->step->task_count || self->states[rank] != TASK_RUNNING)
			continue;
		self->states[rank] = exited->wait_status ? TASK_FAILED : TASK_EXITED;
		self->running--;
		bitset_add(&ranks, rank);
	}
	if (!bitset_count(&ranks))
		return false;
	int status = exited->wait_status == WAIT_OUT_OF_MEMORY
			     ? 1
			     : process_shell_status(exited->wait_status);
	self->exit_status = MAX(self->exit_status, status);
	if (exited->wait_status && !quiet)
		report_exits(self, exited, &ranks);
	return true;
}

/* The tasks of a node, and with `subtree` of those below it, will not be heard of again. */
static void task_states_note_loss(task_states *self, uint32_t node, bool subtree)
{
	const plan *step = self->step;
	for (uint32_t rank = 0; rank < step->task_count; rank++) {
		uint32_t home = step->task_nodes[rank];
		if (self->states[rank] == TASK_RUNNING &&
		    (subtree ? tree_contains(node, home, step->launch->tree_width)
			     : home == node)) {
			self->states[rank] = TASK_LOST;
			self->running--;
		}
	}
}

static uint32_t task_states_running(const task_states *self)
{
	return self->running;
}

/* The highest, as a shell would report it. */
static int task_states_exit_status(const task_states *self)
{
	return self->exit_status;
}

/* For Ctrl-C: "StepId=7.0 tasks 0-3: running". */
static void task_states_report(const task_states *self, const char *step_name)
{
	static const char *const words[] = { "running", "exited", "exited abnormally", "unknown" };
	for (size_t state = 0; state < G_N_ELEMENTS(words); state++) {
		g_auto(bitset) ranks = { 0 };
		for (uint32_t rank = 0; rank < self->step->task_count; rank++) {
			if (self->states[rank] == state)
				bitset_add(&ranks, rank);
		}
		g_autofree char *tasks = name_tasks(&ranks);
		if (bitset_count(&ranks))
			report_info("%s %s: %s", step_name, tasks, words[state]);
	}
}

/* The step, from its launch to its end. */

#define SECOND_INTERRUPT_US SECOND_US
#define SLOW_ANSWER_US (SECOND_US / 2)
#define RECORD_WAIT_MS 2000

typedef struct {
	job_link *to;
	const request *asked;
	const plan *plan;
	char *name; /* "StepId=7.0" */
	branches *tree;
	const int *streams;
	console *console; /* NULL until a node has answered */
	task_states *tasks;
	spawn_tree *spawn_tree; /* one of these two is NULL */
	spawned *spawned;
	tunnels *x11;              /* NULL without --x11 */
	p4_rendezvous *rendezvous; /* or NULL */
	loop_timer *warning;       /* NULL unless --signal is srun's to send */
	int64_t limit_us;          /* the one that it warns of */

	const JobRecord *put_back; /* srun's own job, if that is back in the queue */
	bool ending, quiet, abandoned;
	bool failed;      /* whatever the tasks return */
	int fixed_status; /* or -1 */
	bool some_exited, recorded, told_write_error, told_terminated, told_of_wait;
	int64_t dialled_us, interrupt_us;
} run;

static void note_ending(run *self, const Terminate *order)
{
	self->ending = true;
	if (order->has_exit_status && self->fixed_status < 0)
		self->fixed_status = order->exit_status;
	if (self->spawn_tree)
		spawn_tree_end(self->spawn_tree, order->cause,
			       order->has_signal ? (int)order->signal : SIGTERM);
}

static void terminate(run *self, end_cause cause, int signal, int exit_status)
{
	if (self->ending)
		return;
	Terminate order = { MESSAGE_OF(terminate), .cause = cause,
			    PRESENT(signal, (uint32_t)signal), .has_exit_status = exit_status >= 0,
			    .exit_status = exit_status };
	note_ending(self, &order);
	branches_send(self->tree, MESSAGE(TERMINATE, terminate, &order), NULL);
}

static void signal_tasks(const run *self, int signal)
{
	SignalTasks order = { MESSAGE_OF(signal_tasks), .signal = (uint32_t)signal };
	branches_send(self->tree, MESSAGE(SIGNAL_TASKS, signal_tasks, &order), NULL);
}

static void kill_tasks(const run *self)
{
	signal_tasks(self, SIGKILL);
	if (self->spawn_tree)
		spawn_tree_end(self->spawn_tree, CAUSE_CANCEL, SIGKILL);
}

/* Of this step, or of one that it has spawned. */
static bool has_tasks(const run *self)
{
	return task_states_running(self->tasks) ||
	       (self->spawn_tree && !spawn_tree_is_over(self->spawn_tree));
}

static void on_exits(run *self, const TasksExited *exited)
{
	const request *asked = self->asked;
	if (self->rendezvous && exited->node == 0)
		p4_rendezvous_expect_no_more(self->rendezvous);
	if (!task_states_note_exits(self->tasks, exited, self->quiet) || self->ending ||
	    !task_states_running(self->tasks))
		return;
	if (exited->wait_status && asked->kill_on_bad_exit) {
		report_info("Terminating %s", self->name);
		terminate(self, CAUSE_TASK_FAILURE, SIGTERM,
			  process_shell_status(exited->wait_status));
	} else if (asked->wait_s && !self->some_exited) {
		job_link_set_timeout(self->to, (int64_t)asked->wait_s * 1000);
	}
	self->some_exited = true;
}

static void on_terminate(run *self, branch *from, const Message *message)
{
	const Terminate *order = message->terminate;
	if (self->ending && (self->quiet || !terminate_skips_kill_wait(order)))
		return;
	note_ending(self, order);
	branches_send(self->tree, message, from);
	if (order->explanation) {
		report_error("%s", order->explanation);
		/* The cause has been named, and the other tasks die only of being killed. */
		self->quiet = self->failed = true;
	} else if (has_tasks(self)) {
		report_info("Job step aborted: waiting for its tasks to end");
	}
}

static void on_node_lost(run *self, NodeLost *lost)
{
	bool no_kill = self->plan->launch->no_kill;
	tunnels_drop(self->x11, lost->node, self->plan->launch->tree_width);
	if (lost->node >= self->plan->node_count)
		return;
	/* Even if its tasks have all exited, it may still have held their output. */
	task_states_note_loss(self->tasks, lost->node, !no_kill);
	self->failed = true;
	if (no_kill)
		branches_send(self->tree, MESSAGE(NODE_LOST, node_lost, lost), NULL);
	if (self->quiet)
		return;
	report_error("Node failure on %s", self->plan->node_names[lost->node]);
	report_hint("the link to the step's shepherd there broke: %s", lost->detail);
	if (!no_kill)
		terminate(self, CAUSE_NODE_FAILURE, SIGKILL, -1);
}

static void on_routed(run *self, const Message *message)
{
	if (message->routed->to != WIREUP_HUB)
		branches_route(self->tree, message->routed->to, message);
	else if (self->spawn_tree)
		spawn_tree_receive(self->spawn_tree, message->routed);
	else
		spawned_receive(self->spawned, message->routed);
}

static void on_slow_node(run *self, const Notice *notice)
{
	if (!self->told_of_wait && !self->asked->quiet)
		report_info("%s", notice->text);
	self->told_of_wait = true;
}

static void on_tree_message(void *context, branch *from, Message *message)
{
	run *self = context;
	if (message->body_case == MESSAGE__BODY_TASKS_EXITED)
		on_exits(self, message->tasks_exited);
	else if (message->body_case == MESSAGE__BODY_TERMINATE)
		on_terminate(self, from, message);
	else if (message->body_case == MESSAGE__BODY_NODE_LOST)
		on_node_lost(self, message->node_lost);
	else if (message->body_case == MESSAGE__BODY_ROUTED)
		on_routed(self, message);
	else if (message->body_case == MESSAGE__BODY_TUNNEL)
		tunnels_receive(self->x11, message->tunnel);
	else if (message->body_case == MESSAGE__BODY_NOTICE)
		on_slow_node(self, message->notice);
	if (self->spawn_tree && !task_states_running(self->tasks))
		spawn_tree_tasks_ended(self->spawn_tree,
				       self->failed || task_states_exit_status(self->tasks));
}

static void on_output(void *context, branch *from, const Output *output)
{
	const run *self = context;
	console_write(self->console, from, output);
}

/* When the reader of its output has gone, a step ends as a plain program would. */
static void on_progress(void *context)
{
	run *self = context;
	if (self->console)
		console_review_input(self->console);
	int error = self->console ? console_error(self->console) : 0;
	if (error && !self->told_write_error) {
		self->told_write_error = self->failed = true;
		self->quiet = error == EPIPE;
		if (error == EPIPE)
			terminate(self, CAUSE_CANCEL, SIGPIPE, 128 + SIGPIPE);
		else
			report_error("cannot write the tasks' output: %s", g_strerror(error));
	}
	if (branches_finished(self->tree))
		job_link_wake(self->to);
}

static void on_interrupt(run *self)
{
	int64_t now_us = g_get_monotonic_time();
	bool second = self->interrupt_us && now_us - self->interrupt_us < SECOND_INTERRUPT_US;
	self->interrupt_us = now_us;
	if (self->asked->disable_status && !second) {
		report_info("sending Ctrl-C to %s", self->name);
		signal_tasks(self, SIGINT);
	} else if (second || self->asked->quit_on_interrupt) {
		report_info("sending Ctrl-C to %s", self->name);
		terminate(self, CAUSE_CANCEL, SIGINT, -1);
	} else {
		report_info("interrupt (one more within 1 sec to abort)");
		if (!self->console && now_us - self->dialled_us > SLOW_ANSWER_US)
			report_info("%s: %s has not answered yet", self->name,
				    self->plan->node_names[0]);
		else
			task_states_report(self->tasks, self->name);
	}
}

static void on_terminal_signal(const run *self, int signal)
{
	Terminal size;
	if (signal == SIGCONT)
		terminal_make_raw();
	if (terminal_read_size(&size))
		branches_send(self->tree, MESSAGE(RESIZE, resize, &size), NULL);
}

/* Until now the job could go back to the queue, so no input was read, and Ctrl-C was srun's. */
static void on_answered(void *context)
{
	run *self = context;
	if (self->console)
		return;
	if (self->plan->launch->terminal) {
		job_link_catch(self->to, SIGWINCH);
		job_link_catch(self->to, SIGCONT);
		on_terminal_signal(self, SIGCONT);
	}
	self->console =
		console_open(uv_default_loop(), self->streams, self->tree, on_progress, self);
}

static void on_signal(run *self, int signal)
{
	bool ends = signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
	if (signal == SIGWINCH || signal == SIGCONT) {
		on_terminal_signal(self, signal);
	} else if (!ends) {
		signal_tasks(self, signal);
	} else if (!has_tasks(self)) {
		/* Only output is left, which nobody may ever read. */
		self->abandoned = !self->ending || signal != SIGTERM || self->told_terminated;
		self->told_terminated = true;
	} else if (signal == SIGINT && !self->ending) {
		on_interrupt(self);
	} else if (signal == SIGTERM && !self->told_terminated) {
		/* A cancelled batch job sends this to its srun too, and its tasks keep their time.
		 */
		self->told_terminated = true;
		if (!self->ending)
			report_info("forcing job termination");
		terminate(self, CAUSE_CANCEL, SIGTERM, -1);
	} else {
		report_info("forcing job termination");
		terminate(self, CAUSE_CANCEL, SIGKILL, -1);
		kill_tasks(self);
	}
}

static void on_warning_due(void *context)
{
	const run *self = context;
	signal_tasks(self, (int)self->asked->components[0].job->warning_signal->signal);
}

/* --signal comes once before whichever limit is first, and again if that moves. */
static void aim_warning(run *self, const StepGranted *granted)
{
	int64_t limit_us = TIME_NEVER;
	for (size_t i = 0; i < granted->n_parts; i++) {
		const JobRecord *job = granted->parts[i]->job;
		const StepRecord *step = granted->parts[i]->step;
		limit_us = MIN(limit_us, time_limit_end_us(job->start_us, job->time_limit_s));
		limit_us = MIN(limit_us, time_limit_end_us(step->start_us, step->time_limit_s));
	}
	if (!self->warning || limit_us == self->limit_us)
		return;
	self->limit_us = limit_us;
	int64_t start_us = self->plan->nodes[0].part->granted->step->start_us;
	uint32_t lead_s = self->asked->components[0].job->warning_signal->lead_s;
	loop_timer_at(self->warning, time_limit_warning_us(start_us, limit_us, lead_s));
}

static void on_job_update(run *self, const JobUpdate *update)
{
	if (update->stage == JOB_UPDATE__STAGE__PUT_BACK && update->n_components &&
	    !self->asked->job_id && self->tree && branches_await_first_answer(self->tree))
		self->put_back = message_copy(self->asked->pool, update->components[0]);
}

static void on_event(run *self, const event *next)
{
	if (next->kind == EVENT_SIGNAL) {
		on_signal(self, next->signal);
	} else if (next->kind == EVENT_TIMEOUT && !self->ending &&
		   task_states_running(self->tasks)) {
		report_info("First task exited %us ago", self->asked->wait_s);
		task_states_report(self->tasks, self->name);
		report_info("Terminating %s", self->name);
		terminate(self, CAUSE_TASK_FAILURE, SIGKILL, -1);
	} else if (next->kind == EVENT_MESSAGE) {
		self->recorded |= next->message->body_case == MESSAGE__BODY_DONE;
		if (self->recorded && self->tree)
			branches_expect_end(self->tree);
		if (next->message->body_case == MESSAGE__BODY_STEP_GRANTED)
			aim_warning(self, next->message->step_granted);
		if (next->message->body_case == MESSAGE__BODY_JOB_UPDATE)
			on_job_update(self, next->message->job_update);
		allocation_report_event(self->asked, next->message);
	}
}

static void ask_for_end(job_link *to, const StepPart *first)
{
	Target step = { MESSAGE_OF(target), .job = first->job->id, PRESENT(step, first->step->id),
			PRESENT(owns_step, true) };
	job_link_set_retry_forever(to, true);
	job_link_request(to, MESSAGE(AWAIT_STEP, await_step, &step));
}

/* So that the next command finds the step's record, and its CPUs free. */
static void await_record(run *self)
{
	job_link_set_timeout(self->to, RECORD_WAIT_MS);
	while (!self->recorded && job_link_is_connected(self->to)) {
		const event *next = job_link_wait(self->to);
		if (next->kind == EVENT_SIGNAL || next->kind == EVENT_TIMEOUT)
			return;
		on_event(self, next);
	}
}

static void use_terminal(const run *self, Launch *message)
{
	Terminal *size = message_new(self->asked->pool, terminal);
	if (!terminal_read_size(size)) {
		report_error("Not using a pseudo-terminal, disregarding --pty option");
		return;
	}
	message->terminal = size;
}

static void send_for_spawn_tree(void *context, uint32_t node, const Message *message)
{
	const run *self = context;
	branches_route(self->tree, node, message);
}

static void end_with_spawn_tree(void *context, end_cause cause, int signal, int exit_status)
{
	run *self = context;
	self->quiet = true;
	if (self->ending && signal == SIGKILL)
		signal_tasks(self, SIGKILL);
	terminate(self, cause, signal, exit_status);
}

static void join_spawn_tree(run *self)
{
	spawn_tree_step own = { self->plan,
				job_link_dir(self->to),
				self->streams[STDOUT_FILENO],
				self->streams[STDERR_FILENO],
				send_for_spawn_tree,
				end_with_spawn_tree,
				on_progress,
				self };
	if (self->asked->is_spawned)
		self->spawned = spawned_open(own);
	else
		self->spawn_tree = spawn_tree_new(own);
}

static bool is_over(const run *self)
{
	return branches_finished(self->tree) &&
	       (!self->console || console_is_idle(self->console)) &&
	       (!self->spawn_tree || spawn_tree_is_over(self->spawn_tree));
}

static int exit_status(const run *self)
{
	if (self->fixed_status >= 0)
		return self->fixed_status;
	int status = task_states_exit_status(self->tasks);
	if (!status && self->spawn_tree)
		status = spawn_tree_exit_status(self->spawn_tree);
	bool incomplete = self->failed || self->abandoned || task_states_running(self->tasks);
	return !status && incomplete ? request_failure_status() : status;
}

int run_tasks(job_link *to, request *asked, const StepGranted *granted, launch *prepared,
	      const JobRecord **put_back)
{
	static const branch_handlers handlers = { on_output, on_tree_message, on_progress,
						  on_answered };
	*put_back = NULL;
	g_autoptr(GError) error = NULL;
	g_autoptr(p4_rendezvous) rendezvous = NULL;
	if (asked->protocols & WIREUP_P4)
		rendezvous =
			p4_prepare(uv_default_loop(), asked->components, granted->parts[0], &error);
	if (error || !launch_prepare(prepared, asked, granted, &error)) {
		report_failure("Unable to launch the step", error);
		return request_failure_status();
	}
	const StepPart *first = granted->parts[0];
	g_autofree char *name = g_strdup_printf("StepId=%u.%u", first->job->id, first->step->id);
	run self = { to,
		     asked,
		     prepared->plan,
		     name,
		     .streams = prepared->streams,
		     .rendezvous = rendezvous,
		     .fixed_status = -1,
		     .dialled_us = g_get_monotonic_time() };
	message_set(self.plan->launch, universe_size, spawn_placement_universe_size(granted));
	self.tasks = task_states_new(self.plan, asked->pool);
	if (asked->verbosity)
		report_info("launching %s on %s, %u tasks", name, first->step->nodelist,
			    self.plan->task_count);
	if (asked->x11 && !(self.x11 = x11_forward(self.plan->launch, &self.tree, asked->pool)))
		return request_failure_status();
	if (asked->pty)
		use_terminal(&self, self.plan->launch);
	self.tree = branches_open(uv_default_loop(), self.plan, 0, 1, &handlers, &self);
	join_spawn_tree(&self);
	ask_for_end(to, first);
	/* srun's own job has the controller to send the warning. */
	if (asked->job_id && asked->components[0].job->warning_signal)
		self.warning = loop_timer_new(uv_default_loop(), on_warning_due, &self);
	aim_warning(&self, granted);

	while (!self.abandoned && !self.put_back && !is_over(&self))
		on_event(&self, job_link_wait(to));
	int status = exit_status(&self);
	g_clear_pointer(&self.spawn_tree, spawn_tree_free);
	g_clear_pointer(&self.spawned, spawned_free);
	g_clear_pointer(&self.warning, loop_timer_free);
	g_clear_pointer(&self.console, console_close);
	terminal_restore();
	g_clear_pointer(&self.x11, tunnels_free);
	g_clear_pointer(&self.tree, branches_free);
	if (!self.abandoned && !self.put_back)
		await_record(&self);
	/* An srun that was told to end leaves, which withdraws its job. */
	*put_back = self.ending ? NULL : self.put_back;
	return status;
}
