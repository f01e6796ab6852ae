/* `slipway nest` is `slipway with` on the nodes of an allocation. This is its keeper, which goes
 * through stages: each asks for something, and then waits for that or for a failure. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/process.h"
#include "base/program.h"
#include "client/client.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/keeper.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "cmd/slipway/energy/ask.h"
#include "cmd/slipway/nest/agent_step.h"
#include "cmd/slipway/wait/progress.h"
#include "config/folder.h"
#include "wire/tcp.h"

/* The nested cluster's own side: its folder, its config and its controller. */

#define START_US (60 * SECOND_US)
#define LEAVE_PAUSE_US 20000
#define STOP_US (2 * SECOND_US)

/* Takes the folder for this allocation alone. Returns the lock's descriptor, or -1. */
static int inner_cluster_lock(const keeper_plan *plan, GError **error)
{
	if (!state_folder_claim(plan->dir, error))
		return -1;
	g_autoptr(GError) why = NULL;
	auto_close int lock = nest_lock_take(plan->dir, &why);
	g_autoptr(daemons) set = daemons_load(plan->dir, NULL);
	bool is_running = set && daemons_count_running(set) && !nest_folder_is_idle(plan->dir);
	if (folder_is_joined(plan->dir))
		fail(error, ERROR_INVALID, "%s has joined another cluster", plan->dir);
	else if (lock < 0 ? why->code == ERROR_FULL : is_running)
		fail(error, ERROR_INVALID,
		     "the cluster in %s is running, and a folder has one controller at a time",
		     plan->dir);
	else if (lock < 0)
		g_propagate_error(error, g_steal_pointer(&why));
	else
		return file_steal(&lock);
	return -1;
}

/* No port is opened beyond loopback unless a node needs it. */
static const char *where_to_listen(const agent_step *agents)
{
	bool all_here = true;
	for (guint i = 0; i < agents->count; i++)
		all_here &= agents->nodes[i].is_here;
	if (all_here)
		return "127.0.0.1";
	auto_close int probe = tcp_listen("::1", 0, NULL);
	return probe >= 0 ? "::" : "0.0.0.0";
}

static char *describe(const keeper_plan *plan, const site *where, const agent_step *agents,
		      int64_t end_us)
{
	GString *text = g_string_new(NULL);
	g_string_append_printf(text, "Listen=%s\nNested=%s\nNestedUntil=%" PRId64 "\n",
			       plan->nest->listen ? plan->nest->listen : where_to_listen(agents),
			       plan->temporary ? "ONCE" : "AGAIN",
			       end_us == TIME_NEVER ? 0 : end_us / SECOND_US);
	g_autoptr(GHashTable) sizes = NULL;
	for (const nest_node *each = agents->nodes; each < agents->nodes + agents->count; each++) {
		if (!each->memory_mb && !sizes)
			sizes = site_node_memory(where);
		uint32_t mb = each->memory_mb
				      ? each->memory_mb
				      : GPOINTER_TO_UINT(g_hash_table_lookup(sizes, each->name));
		g_string_append_printf(text, "NodeName=%s Remote=YES Gres=gpu:%u", each->name,
				       each->gpus);
		if (each->cpus)
			g_string_append_printf(text, " CPUs=%u", each->cpus);
		if (mb)
			g_string_append_printf(text, " RealMemory=%u", mb);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}

/* One on a login node cannot be signalled from here, but leaves when it sees the nest's lock. */
static void await_idle_controller(const char *dir)
{
	g_autofree char *lock = folder_lock(dir, NULL);
	int64_t deadline_us = g_get_monotonic_time() + START_US;
	while (file_lock_holder(lock) && !state_folder_has_run(dir) &&
	       g_get_monotonic_time() < deadline_us)
		g_usleep(LEAVE_PAUSE_US);
}

/* Starts the controller with the nodes that the agent step has offered, and sends those their
 * tokens. No job runs beyond `end_us`. */
static bool inner_cluster_start(const keeper_plan *plan, const site *where, agent_step *agents,
				int64_t end_us, GError **error)
{
	await_idle_controller(plan->dir);
	g_autofree char *text = describe(plan, where, agents, end_us);
	/* An earlier allocation's keys go, and with them the need to keep its port. */
	g_autofree char *address = folder_address(plan->dir);
	unlink(address);
	if (!config_lines_add_text(plan->given->allocation, "the allocation", text, error) ||
	    cluster_start(plan->dir, plan->given, START_ALL, error) < 0)
		return false;
	g_autoptr(arena) pool = arena_new();
	Invite request = { MESSAGE_OF(invite), .names = arena_array(pool, char *, agents->count) };
	for (; request.n_names < agents->count; request.n_names++)
		request.names[request.n_names] = (char *)agents->nodes[request.n_names].name;
	request.sizes = "";
	message_set(&request, drops_other_keys, true);
	const Message *answer = cluster_ask(plan->dir, MESSAGE(INVITE, invite, &request),
					    MESSAGE__BODY_TOKENS, pool, error);
	for (guint i = 0; answer && i < agents->count; i++)
		agent_step_send(agents, request.names[i], answer->tokens->tokens[i]);
	return answer;
}

/* 0 if it is not running. */
static pid_t inner_cluster_controller(const char *dir)
{
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	return set ? daemons_pid(set, 0) : 0;
}

static bool inner_cluster_restart_controller(const char *dir, GError **error)
{
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	auto_close int link = set ? daemons_ask(set, MESSAGE_EMPTY(AWAIT_NODES, await_nodes),
						g_get_monotonic_time() + START_US, error)
				  : -1;
	return link >= 0;
}

static void inner_cluster_stop_controller(const char *dir)
{
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	if (set)
		daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + STOP_US, NULL);
}

/* On standard error. */
static void inner_cluster_list_waiting_jobs(const keeper_plan *plan)
{
	g_autofree char *program = install_path(INSTALL_COMMAND);
	char *argv[] = { program, "squeue", "--noheader", "--format=  %i %j (%r)", NULL };
	g_autoptr(environment) env = shell_environment(plan->dir);
	environment_unset_prefix(env, "SQUEUE_");
	environment_set(env, "SLIPWAY_RETRY_SECONDS", "0");
	auto_close int out = -1;
	pid_t squeue = program_start(&(program_spec){ argv, env, .pipes[1] = &out }, NULL);
	if (!squeue)
		return;
	g_autoptr(GString) list = file_read_fd(out, "squeue", G_MAXSSIZE, NULL);
	program_wait(squeue);
	if (!list || !list->len)
		return;
	if (plan->temporary)
		report_info("these jobs have not run; with --dir they would stay queued:");
	else
		report_info("these jobs stay queued in %s:", plan->dir);
	fputs(list->str, stderr);
}

/* Follows the nested cluster's jobs from its start, and shows their progress on standard error once
 * the command has ended: until then the terminal is the command's. */

/* What has become of the jobs. The first that applies counts. */
typedef enum {
	JOBS_UNKNOWN, /* the controller does not say */
	JOBS_LEFT,    /* some could still run, given time or nodes */
	JOBS_FAILED,
	JOBS_STUCK, /* those that are left are held, or have a dependency that will never be met */
	JOBS_DONE,
} jobs_outcome;

/* A shorter wait is not worth lines in a log. */
#define QUIET_IN_LOG_US (2 * SECOND_US)
/* A controller that hangs must not keep the nest from its signals. */
#define ANSWER_TIMEOUT_US (5 * SECOND_US)

typedef struct {
	const keeper_plan *plan;
	client *link;
	subscription *source;
	char *prefix;
	int64_t since_us;
	display *out;    /* NULL until there is something to show */
	int64_t show_us; /* not before then, by the monotonic clock; 0 while the command runs */
} nest_progress;

static bool take(nest_progress *self, Message *message)
{
	bool is_report = subscription_take(self->source, message, NULL);
	if (is_report && self->out)
		display_note(self->out, subscription_latest(self->source));
	return is_report;
}

/* Waits for the current progress, since the last may be a moment old. At other times nothing
 * depends on the controller. */
static bool catch_up(nest_progress *self)
{
	client_set_retry_forever(self->link, false);
	bool is_asked = subscription_ask(self->source, self->link, NULL);
	for (bool is_current = false; is_asked && !is_current;) {
		g_autoptr(arena) pool = arena_new();
		is_asked = take(self, client_receive(self->link, pool, NULL));
		is_current = is_asked && subscription_latest(self->source)->is_answer;
	}
	client_set_retry_forever(self->link, true);
	if (!is_asked)
		subscription_ask(self->source, self->link, NULL);
	return is_asked;
}

static nest_progress *nest_progress_new(const keeper_plan *plan)
{
	nest_progress *self = g_new(nest_progress, 1);
	*self = (nest_progress){
		plan, client_open(&(client_settings){ plan->dir, .timeout_us = ANSWER_TIMEOUT_US }),
		subscription_new(NULL, 0), g_strconcat(g_get_prgname(), ": ", NULL), clock_now_us()
	};
	catch_up(self);
	return self;
}

static jobs_outcome conclude(const nest_progress *self, const Progress *progress, int64_t ending_us)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(client) link = client_new(self->plan->dir, CLIENT_PROBES);
	progress = failed_jobs_without_cancelled(link, progress, self->since_us, ending_us, pool);
	bool has_failures = progress->failed;
	if (has_failures) {
		g_autoptr(display) out = display_new(
			&(display_place){ STDERR_FILENO, self->plan->group, true, self->prefix });
		failed_jobs_name(out, link, progress);
		if (!progress->n_failures)
			display_say(out, "jobs have failed; sacct lists them");
	}
	if (progress_left(progress) && !progress->n_stuck)
		return JOBS_LEFT;
	if (has_failures)
		return JOBS_FAILED;
	return progress->n_stuck ? JOBS_STUCK : JOBS_DONE;
}

/* Names the jobs that have failed, and frees it. A job that was cancelled has not failed, unless
 * that was after `ending_us`, when the nest itself began to end them. */
static jobs_outcome nest_progress_end(nest_progress *self, int64_t ending_us)
{
	/* The first try may only find that the link has broken. */
	bool is_current = catch_up(self);
	jobs_outcome outcome =
		is_current || catch_up(self)
			? conclude(self, subscription_latest(self->source), ending_us)
			: JOBS_UNKNOWN;
	subscription_free(self->source);
	client_free(self->link);
	g_free(self->prefix);
	g_free(self);
	return outcome;
}

static bool writes_to(pid_t pid, int fd, const struct stat *terminal)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
	struct stat own;
	return stat(path, &own) == 0 && S_ISCHR(own.st_mode) && own.st_rdev == terminal->st_rdev;
}

/* What the command has left in the background would write through a bar. */
static bool terminal_is_shared(void)
{
	struct stat terminal;
	if (!isatty(STDERR_FILENO) || fstat(STDERR_FILENO, &terminal) < 0)
		return false;
	g_autoptr(GArray) pids = process_descendants(getpid());
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		if (writes_to(pid, STDOUT_FILENO, &terminal) ||
		    writes_to(pid, STDERR_FILENO, &terminal))
			return true;
	}
	return false;
}

/* Returns the milliseconds until that is due, or -1. Jobs that are stuck are not waited for. */
static int begin_showing(nest_progress *self)
{
	const Progress *progress = subscription_latest(self->source);
	if (!self->show_us || !progress || !progress_left(progress) || progress->n_stuck)
		return -1;
	int64_t wait_us = self->show_us - g_get_monotonic_time();
	if (wait_us > 0)
		return (int)(wait_us / 1000) + 1;
	self->out = display_new(&(display_place){ STDERR_FILENO, self->plan->group,
						  terminal_is_shared(), self->prefix });
	display_note(self->out, progress);
	return display_show(self->out);
}

/* Each wait lies between these two, as with client_prepare and client_serve. */
static int nest_progress_prepare(nest_progress *self, struct pollfd *event)
{
	int redraw_ms = self->out ? display_show(self->out) : begin_showing(self);
	int wait_ms = client_prepare(self->link, event);
	return redraw_ms < 0 || wait_ms < 0 ? MAX(redraw_ms, wait_ms) : MIN(redraw_ms, wait_ms);
}

static void nest_progress_serve(nest_progress *self)
{
	g_autoptr(arena) pool = arena_new();
	take(self, client_serve(self->link, pool, NULL));
}

/* The command has ended. */
static void nest_progress_show(nest_progress *self)
{
	self->show_us = g_get_monotonic_time() + (isatty(STDERR_FILENO) ? 0 : QUIET_IN_LOG_US);
	catch_up(self);
}

/* The wait is over. If it has shown anything, it leaves the last counts. */
static void nest_progress_hide(nest_progress *self)
{
	self->show_us = 0;
	if (!self->out)
		return;
	catch_up(self);
	display_finish(self->out);
	g_clear_pointer(&self->out, display_free);
}

/* The keeper and its stages. */

#define PURPOSE                                                                                    \
	"Run COMMAND against a cluster of the nodes of the enclosing allocation, and wait for "    \
	"its jobs."

/* Jobs end this long before the allocation, while their ends can still be recorded. */
#define END_MARGIN_US (5 * SECOND_US)
#define KILL_MARGIN_S 2
#define SRUN_LEAVE_US (10 * SECOND_US)
#define LONGEST_POLL_MS 60000

/* The first is EX_TEMPFAIL of sysexits.h: try again. */
#define EXIT_WORK_LEFT 75
#define EXIT_JOBS_STUCK 76

typedef struct {
	const keeper_plan *plan;
	const nest_options *options;
	const site *site;
	agent_step *agent_step;
	nest_progress *nest_progress; /* from the command's start until no job runs */
	int signal_pipe, children;
	client *link; /* the stages have their own time limits */
	bool answered;

	pid_t command, controller; /* 0 unless running */
	int status;                /* to exit with; -1 until there is one */
	bool ran_out;              /* of time, while the command ran */
	jobs_outcome jobs;
	unsigned interrupts;
	int signal; /* the first of those */
	bool ending;
	GError *failure;
} nest;

static void note_failure(nest *self, const char *what, int wait_status)
{
	if (self->failure || self->ending)
		return;
	if (WIFSIGNALED(wait_status))
		fail(&self->failure, ERROR_SYSTEM, "%s was killed by signal %d", what,
		     WTERMSIG(wait_status));
	else
		fail(&self->failure, ERROR_SYSTEM, "%s has ended, with status %d", what,
		     WEXITSTATUS(wait_status));
}

/* Nobody else would start it again. One that was told to stop exits by itself, and stays so. */
static void on_controller_gone(nest *self, int wait_status)
{
	self->controller = 0;
	if (WIFSIGNALED(wait_status) && !self->ending &&
	    inner_cluster_restart_controller(self->plan->dir, NULL))
		self->controller = inner_cluster_controller(self->plan->dir);
	if (!self->controller)
		note_failure(self, "the controller", wait_status);
}

static void reap(nest *self)
{
	struct signalfd_siginfo unused;
	if (read(self->children, &unused, sizeof(unused)) < 0)
		return;
	int wait_status = 0;
	for (pid_t pid = 0; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
		if (pid == self->command) {
			self->command = 0;
			self->status = process_shell_status(wait_status);
		} else if (pid == self->controller) {
			on_controller_gone(self, wait_status);
		} else if (pid == self->agent_step->srun) {
			self->agent_step->srun = 0;
			note_failure(self, "the site's srun", wait_status);
		}
	}
}

static void signal_jobs(const nest *self, int signal)
{
	g_autoptr(client) link =
		client_open(&(client_settings){ self->plan->dir, .timeout_us = TIME_NEVER });
	client_subscribe(link, MESSAGE(WARN_JOBS, warn_jobs, (uint32_t)signal), NULL);
}

static void take_signal(nest *self)
{
	keeper_signal message = keeper_read_signal(self->signal_pipe);
	bool is_warning = message.number == SIGUSR1 || message.number == SIGUSR2;
	if (self->command && !message.from_terminal)
		kill(self->command, message.number);
	else if (!self->command && is_warning)
		signal_jobs(self, message.number);
	if (message.number == SIGKILL)
		file_close(&self->signal_pipe);
	if (!is_warning && !self->interrupts++)
		self->signal = message.number;
}

/* Waits for one event, and returns false if the time has come instead. */
static bool step(nest *self, int64_t until_us)
{
	int redraw_ms = -1;
	struct pollfd events[AGENT_STEP_FDS + 4] = { [AGENT_STEP_FDS] = { self->signal_pipe,
									  POLLIN },
						     { self->children, POLLIN },
						     { -1 },
						     { -1 } };
	client_prepare(self->link, &events[AGENT_STEP_FDS + 2]);
	if (self->nest_progress)
		redraw_ms = nest_progress_prepare(self->nest_progress, &events[AGENT_STEP_FDS + 3]);
	agent_step_prepare(self->agent_step, events);
	if (clock_now_us() >= until_us)
		return false;
	uint64_t longest_ms = redraw_ms < 0 ? LONGEST_POLL_MS : (uint64_t)redraw_ms;
	poll(events, G_N_ELEMENTS(events), (int)MIN(clock_ms_until(until_us), longest_ms));
	agent_step_serve(self->agent_step);
	if (self->nest_progress)
		nest_progress_serve(self->nest_progress);
	if (events[AGENT_STEP_FDS].revents)
		take_signal(self);
	if (events[AGENT_STEP_FDS + 1].revents)
		reap(self);
	if (events[AGENT_STEP_FDS + 2].revents) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) why = NULL;
		self->answered |= client_serve(self->link, pool, &why) ||
				  (why && why->code != ERROR_UNREACHABLE);
	}
	return true;
}

/* A link has one such request at a time. It is not retried, so it need not last. */
static void ask(nest *self, const Message *request)
{
	int former = client_detach(self->link);
	file_close(&former);
	self->answered = false;
	client_subscribe(self->link, request, NULL);
}

static bool await_nodes(nest *self, bootstrap_stage stage)
{
	const agent_step *agents = self->agent_step;
	int64_t timeout_us = self->options->timeout_s * SECOND_US;
	int64_t until_us = clock_now_us() + timeout_us;
	while (agents->reports < agents->count * stage && !self->failure && !self->interrupts) {
		guint before = agents->reports;
		if (!step(self, until_us)) {
			g_autofree char *missing = agent_step_late_nodes(agents, stage);
			fail(&self->failure, ERROR_SYSTEM,
			     "no agent has %s %s in %u s; --timeout waits longer, and "
			     "--debug-daemons shows more",
			     stage == BOOTSTRAP_OFFERED ? "started on" : "reported from", missing,
			     self->options->timeout_s);
		}
		if (agents->reports != before)
			until_us = clock_now_us() + timeout_us;
	}
	return !self->failure && !self->interrupts;
}

static int64_t before_end_us(const nest *self, int64_t margin_us)
{
	return self->site->end_us == TIME_NEVER ? TIME_NEVER : self->site->end_us - margin_us;
}

static bool launch(nest *self, int64_t since_us)
{
	if (!await_nodes(self, BOOTSTRAP_OFFERED))
		return false;
	int64_t offered_us = g_get_monotonic_time();
	if (!inner_cluster_start(self->plan, self->site, self->agent_step,
				 before_end_us(self, END_MARGIN_US), &self->failure))
		return false;
	self->controller = inner_cluster_controller(self->plan->dir);
	int64_t opened_us = g_get_monotonic_time();
	if (!await_nodes(self, BOOTSTRAP_JOINED))
		return false;
	int64_t now_us = g_get_monotonic_time();
	if (self->options->timing)
		report_info("the launch on %u node(s) took %.3f s: the site's srun %.3f s, the "
			    "controller %.3f s, the agents %.3f s",
			    self->agent_step->count, (double)(now_us - since_us) / SECOND_US,
			    (double)(offered_us - since_us) / SECOND_US,
			    (double)(opened_us - offered_us) / SECOND_US,
			    (double)(now_us - opened_us) / SECOND_US);
	return true;
}

/* A queue that lasts has its jobs put back just before they would time out. Any other lets them,
 * and the command see it. */
static void work(nest *self)
{
	int64_t until_us = before_end_us(
		self, self->plan->temporary ? SECOND_US : END_MARGIN_US + 2 * SECOND_US);
	self->nest_progress = nest_progress_new(self->plan);
	pid_t command = keeper_start_command(self->plan);
	self->command = MAX(command, 0);
	self->status = self->command ? -1 : EXIT_NO_CLUSTER;
	bool in_time = true;
	while (self->command && self->signal_pipe >= 0 && !self->failure && in_time)
		in_time = step(self, until_us);
	bool was_interrupted = self->interrupts;
	if (!was_interrupted && !self->failure && in_time)
		nest_progress_show(self->nest_progress);
	while (!self->answered && !self->interrupts && !self->failure && in_time) {
		if (!client_is_connected(self->link))
			ask(self, MESSAGE_EMPTY(AWAIT_IDLE, await_idle));
		in_time = step(self, until_us);
	}
	nest_progress_hide(self->nest_progress);
	self->ran_out = !in_time && self->command;
	if (!in_time)
		report_info("the allocation is about to end");
	if (self->interrupts && !was_interrupted)
		self->status = EXIT_BY_SIGNAL + self->signal;
	if (self->command)
		kill(self->command, SIGTERM);
}

/* Returns whether no job runs any more. Another signal cuts the wait short. */
static bool end_jobs(nest *self)
{
	g_autofree char *path = folder_config(self->plan->dir);
	g_autoptr(config) settings = config_load(path, NULL);
	if (!settings || !self->controller || !self->agent_step->srun)
		return false;
	Quiesce request = { MESSAGE_OF(quiesce), .cancel = true,
			    PRESENT(requeue, !self->plan->temporary) };
	ask(self, MESSAGE(QUIESCE, quiesce, &request));
	int64_t wait_us = ((int64_t)settings->kill_wait_s + KILL_MARGIN_S) * SECOND_US;
	int64_t until_us = MIN(clock_now_us() + wait_us, before_end_us(self, SECOND_US / 2));
	unsigned interrupts = self->interrupts;
	while (!(self->answered && !self->command) && client_is_connected(self->link) &&
	       self->agent_step->srun && self->interrupts == interrupts && step(self, until_us))
		continue;
	return self->answered;
}

/* Jobs that are still running when their nodes go must not be recorded as having failed. */
static void wind_down(nest *self, bool launched)
{
	self->ending = true;
	if (self->failure && !self->interrupts) {
		agent_step_show_output(self->agent_step);
		report_error("%s", self->failure->message);
	}
	int64_t ending_us = clock_now_us();
	bool is_quiet = launched && end_jobs(self);
	if (launched)
		self->jobs = nest_progress_end(g_steal_pointer(&self->nest_progress), ending_us);
	if (launched && self->jobs == JOBS_UNKNOWN && !self->failure)
		report_error("the controller does not say what has become of the jobs");
	/* A throw-away cluster's outbox goes with it. */
	G_GNUC_UNUSED auto_close int hold = is_quiet && self->plan->temporary && !self->interrupts
						    ? export_wait(self->plan->dir, -1)
						    : -1;
	if (launched && self->controller && (!self->plan->temporary || !self->interrupts))
		inner_cluster_list_waiting_jobs(self->plan);
	if (!is_quiet)
		inner_cluster_stop_controller(self->plan->dir);
	agent_step_end(self->agent_step);
	if (!launched && self->agent_step->srun)
		kill(self->agent_step->srun, SIGTERM);
	int64_t until_us = clock_now_us() + (launched ? SRUN_LEAVE_US : SECOND_US);
	while (self->agent_step->srun && step(self, until_us))
		continue;
	inner_cluster_stop_controller(self->plan->dir);
}

static int exit_status(const nest *self)
{
	static const int of_jobs[] = {
		[JOBS_UNKNOWN] = EXIT_NO_CLUSTER, [JOBS_LEFT] = EXIT_WORK_LEFT,
		[JOBS_FAILED] = EXIT_FAILURE,     [JOBS_STUCK] = EXIT_JOBS_STUCK,
		[JOBS_DONE] = EXIT_SUCCESS,
	};
	if (self->failure && !self->interrupts)
		return EXIT_NO_CLUSTER;
	if (self->ran_out)
		return EXIT_WORK_LEFT;
	if (self->status == 0)
		return of_jobs[self->jobs];
	if (self->status > 0)
		return self->status;
	return EXIT_BY_SIGNAL + (self->interrupts ? self->signal : SIGTERM);
}

static int keep(const keeper_plan *plan, int signal_pipe)
{
	int64_t since_us = g_get_monotonic_time();
	auto_close int children = keeper_watch_children();
	/* While it is open, it holds new jobs back. */
	g_autoptr(client) link =
		client_open(&(client_settings){ plan->dir, .timeout_us = TIME_NEVER });
	nest self = { plan,         plan->nest,  .signal_pipe = signal_pipe, .children = children,
		      .link = link, .status = -1 };
	g_autoptr(site) where = site_find(self.options->nodelist, &self.failure);
	auto_close int lock = where ? inner_cluster_lock(plan, &self.failure) : -1;
	self.site = where;
	self.agent_step =
		lock < 0 ? NULL : agent_step_start(where, &self.options->agent_step, &self.failure);
	if (self.agent_step) {
		bool launched = launch(&self, since_us);
		if (launched)
			work(&self);
		wind_down(&self, launched);
	} else {
		report_error("%s", self.failure->message);
	}
	/* A folder that was given may hold a running cluster, which is not ours to clean. */
	if (lock >= 0 || plan->temporary)
		keeper_clean_up(plan);
	int status = exit_status(&self);
	agent_step_free(self.agent_step);
	g_clear_error(&self.failure);
	return status;
}

int nest_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_NEST, PURPOSE, argc, argv))
		return args.exit_status;
	if (args.nest.is_bootstrap)
		return node_bootstrap_run(args.nest.agent_step.debug);
	g_autofree char *dir = args.dir ? g_strdup(args.dir) : keeper_temporary_name("nest");
	keeper_plan plan = { dir, !args.dir, args.given, args.command, .nest = &args.nest };
	return keeper_fork(&plan, keep);
}
