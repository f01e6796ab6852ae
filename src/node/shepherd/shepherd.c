/* The shepherd's process: slurmstepd's part, for one step on one node. It claims the step's spool
 * file, becomes the job's user, takes the launch, and starts the tasks and its children in the step
 * tree.
 *
 * Events end in shepherd_review, which goes through the end in a fixed order: the tasks exit; the
 * processes that they left are killed; the result is written to the spool file; the children finish
 * and the output is sent; the parent is told. So a result in the spool file means that no process
 * of the step is left on the node. */
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "node/shepherd/internal.h"
#include "wire/frame.h"
#include "wire/message.h"
#include "wire/schema.h"
#include "wire/socket.h"

/* On a shared cluster a shepherd starts as root, and becomes the job's user before it reads
 * anything that the user wrote. The user can then signal it, but neither trace it nor take its
 * descriptors: the node's log, the step's record, and the way into its cgroup. */

static int by_number(const void *a, const void *b)
{
	gid_t left = *(const gid_t *)a;
	gid_t right = *(const gid_t *)b;
	return (left > right) - (left < right);
}

static void add_listed_groups(GArray *groups, const Grant *grant)
{
	const struct passwd *entry = getpwuid(grant->uid);
	g_autofree char *name = entry ? g_strdup(entry->pw_name) : NULL;
	g_autofree gid_t *listed = g_new(gid_t, NGROUPS_MAX);
	int count = NGROUPS_MAX;
	if (name && getgrouplist(name, grant->gid, listed, &count) > 0)
		g_array_append_vals(groups, listed, (guint)count);
}

/* Those that the submitting process had, and those that a login on this node would give. */
static bool set_groups(const Grant *grant)
{
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
	g_array_append_vals(groups, grant->groups, (guint)grant->n_groups);
	add_listed_groups(groups, grant);
	g_array_sort(groups, by_number);
	gid_t *all = (gid_t *)groups->data;
	size_t count = 0;
	for (guint i = 0; i < groups->len; i++) {
		if (!count || all[i] != all[count - 1])
			all[count++] = all[i];
	}
	return setgroups(count, all) == 0;
}

static bool identity_assume(const Spawn *spawn, step_processes *processes, GError **error)
{
	const Grant *grant = spawn->grant;
	if (!spawn->changes_user)
		return true;
	if (processes->group && !(processes->fds = cgroup_fds_open(processes->group, error)))
		return false;
	/* Whoever inherits a session's keyring can use its keys. A kernel may have none. */
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	if (!set_groups(grant) || setresgid(grant->gid, grant->gid, grant->gid) < 0 ||
	    setresuid(grant->uid, grant->uid, grant->uid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(error, "cannot become uid %u", grant->uid);
	/* Secure bits can keep root's powers across that change. */
	return grant->uid == 0 || setuid(0) < 0 ||
	       fail(error, ERROR_DENIED, "this process cannot give up root's powers");
}

/* Orders from the node's agent, and from any agent that takes its place. */

#define MOST_LISTED_PIDS 1000 /* so that they fit in a packet */

typedef struct {
	shepherd *shepherd;
	loop_watch *watch;
} agent_link;

static void agent_link_free(void *data)
{
	agent_link *link = data;
	loop_watch_free(link->watch);
	g_free(link);
}

/* The agent's question goes back with the answer in it, unless the agent is not reading. */
static void answer(const agent_link *link, const Measure *question)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) pids = question->with_pids ? process_descendants(getpid()) : NULL;
	Measure measured = *question;
	measured.usage = usage_so_far(link->shepherd, pool);
	measured.pids = pids ? (uint32_t *)pids->data : NULL;
	measured.n_pids = pids ? MIN(pids->len, MOST_LISTED_PIDS) : 0;
	g_autoptr(GBytes) frame = frame_encode(MESSAGE(MEASURED, measured, &measured));
	ProtobufCBinaryData bytes = message_bytes(frame);
	socket_send_fds(loop_watch_fd(link->watch), bytes.data, bytes.len, NULL, 0);
}

/* After a lost reply the controller sends a signal or a notice again. 0 is no id. */
static bool is_repeat(const Message *order)
{
	static GHashTable *obeyed;
	uint64_t id = 0;
	if (order->body_case == MESSAGE__BODY_SIGNAL_STEP)
		id = order->signal_step->id;
	else if (order->body_case == MESSAGE__BODY_NOTIFY_STEP)
		id = order->notify_step->id;
	if (id && !obeyed)
		obeyed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return id && !g_hash_table_add(obeyed, g_memdup2(&id, sizeof(id)));
}

static void obey(const agent_link *link, const Message *order)
{
	shepherd *self = link->shepherd;
	if (is_repeat(order))
		return;
	if (order->body_case == MESSAGE__BODY_SIGNAL_STEP) {
		tasks_signal(self, (int)order->signal_step->signal, order->signal_step->task_only);
	} else if (order->body_case == MESSAGE__BODY_END_STEP) {
		end_cause cause = order->end_step->cause;
		if (cause == CAUSE_OUT_OF_MEMORY && order->end_step->explanation)
			memory_exceeded(self, order->end_step->explanation);
		else
			shepherd_end(self, cause, cause == CAUSE_CLIENT_LOST ? SIGKILL : SIGTERM,
				     NULL);
	} else if (order->body_case == MESSAGE__BODY_FREEZE) {
		tasks_freeze(self, order->freeze);
	} else if (order->body_case == MESSAGE__BODY_MEASURE) {
		answer(link, order->measure);
	} else if (order->body_case == MESSAGE__BODY_NOTIFY_STEP) {
		output_note(self, "%s", order->notify_step->text);
	}
}

static void on_packet(void *context)
{
	agent_link *link = context;
	uint8_t packet[CONTROL_PACKET_MAX_BYTES];
	int fds[SOCKET_MAX_FDS];
	size_t count = 0;
	ssize_t size =
		socket_receive_fds(loop_watch_fd(link->watch), packet, sizeof(packet), fds, &count);
	if (size < 0 && errno == EAGAIN)
		return;
	if (size <= 0) {
		g_queue_remove(&link->shepherd->agents, link);
		agent_link_free(link);
		return;
	}
	g_autoptr(arena) pool = arena_new();
	const Message *order = frame_decode(pool, packet, (size_t)size, NULL);
	if (order && order->body_case == MESSAGE__BODY_CALLER && count)
		dials_take(link->shepherd, fds[--count]);
	else if (order)
		obey(link, order);
	while (count > 0)
		close(fds[--count]);
}

static void on_agent(void *context, int socket)
{
	agent_link *link = NEW(agent_link, .shepherd = context);
	link->watch = loop_watch_new(link->shepherd->loop, socket, UV_READABLE, on_packet, link);
	g_queue_push_tail(&link->shepherd->agents, link);
}

void control_hang_up(shepherd *self)
{
	g_clear_pointer(&self->control, listener_free);
	g_queue_clear_full(&self->agents, agent_link_free);
}

/* The launch and the end. */

#define LINGER_MS 500

/* The result is written only when no process of the step is left on this node. */
static void record_result(shepherd *self)
{
	for (uint32_t i = 0; i < self->task_count; i++) {
		output_drain(self->tasks[i].pumps[STDOUT_FILENO], true);
		output_drain(self->tasks[i].pumps[STDERR_FILENO], true);
	}
	tunnels_finish(self->x11);
	memory_conclude(self);
	StepResult result = self->result;
	result.key = self->spawn->grant->key;
	result.end_us = clock_now_us();
	result.usage = usage_so_far(self, self->pool);
	g_autoptr(GError) error = NULL;
	if (!spool_write_result(self->spool, &result, &error))
		log_error("job %u: %s", result.key->job, error->message);
	self->recorded = true;
}

static bool has_children(void)
{
	siginfo_t ignored;
	return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void shepherd_review(shepherd *self)
{
	if (self->finished || self->unfinished ||
	    ((!self->plan || self->held_open) && !self->ending))
		return;
	if (self->wireup)
		wireup_stop_helpers(self->wireup);
	if (!self->recorded && has_children()) {
		/* What the tasks leave gets a moment to end by itself, as a `tee` does that still
		 * holds the log's last lines. After SIGTERM it has KillWait. */
		if (!self->ending && !self->lingering)
			loop_timer_after(self->kill_timer, LINGER_MS);
		self->lingering = true;
		return;
	}
	if (!self->recorded)
		record_result(self);
	/* The node is needed back, and what is left to do is only to pass output on. */
	if (self->ending)
		control_hang_up(self);
	if ((self->children && !branches_finished(self->children)) || !output_is_sent(self))
		return;
	self->finished = true;
	if (self->wireup)
		wireup_finish(self->wireup);
	tree_send_up(self, MESSAGE_EMPTY(DONE, done));
}

static void on_kill_timer(void *context)
{
	shepherd *self = context;
	/* Again and again, for what was forked during a sweep. */
	if (!self->recorded && process_signal_descendants(getpid(), SIGKILL))
		loop_timer_after(self->kill_timer, 50);
}

/* The line that users and their tools look for in a job's output. */
static void announce_end(shepherd *self, end_cause cause)
{
	static const char *const reasons[] = {
		[CAUSE_CANCEL] = "",
		[CAUSE_TIME_LIMIT] = " DUE TO TIME LIMIT",
		[CAUSE_NODE_FAILURE] = " DUE TO NODE FAILURE",
		[CAUSE_REQUEUE] = " DUE TO JOB REQUEUE",
		[CAUSE_JOB_ENDED] = "",
	};
	if (cause >= G_N_ELEMENTS(reasons) || !reasons[cause] || self->plan->launch->node != 0)
		return;
	g_autofree char *when = clock_format(clock_now_us());
	g_autofree char *what =
		self->step->id == STEP_BATCH
			? g_strdup_printf("JOB %u", self->job->id)
			: g_strdup_printf("STEP %u.%u", self->job->id, self->step->id);
	output_note(self, "*** %s ON %s CANCELLED AT %s%s ***", what, self->spawn->node, when,
		    reasons[cause]);
}

static void end_tasks(shepherd *self, const Terminate *order)
{
	self->result.cause = order->cause;
	self->result.explanation = arena_strdup(self->pool, order->explanation);
	if (order->has_exit_status) {
		self->result.wait_status = W_EXITCODE(order->exit_status & 0xff, 0);
		self->status_fixed = true;
	}
	int signal = order->has_signal ? (int)order->signal : SIGTERM;
	if (self->unfinished && signal != SIGPIPE)
		announce_end(self, order->cause);
	if (signal == SIGKILL)
		process_signal_descendants(getpid(), signal);
	else
		process_terminate_descendants(getpid(), signal);
	tasks_freeze(self, false);
	loop_timer_after(self->kill_timer,
			 signal == SIGKILL ? 0 : (uint64_t)self->spawn->kill_wait_s * 1000);
}

void shepherd_terminate(shepherd *self, const Terminate *order, const void *source)
{
	bool kills = terminate_skips_kill_wait(order);
	bool skips_kill_wait = self->may_skip_kill_wait && kills;
	if (self->ending && !skips_kill_wait)
		return;
	self->ending = true;
	bool only_here =
		order->cause == CAUSE_NODE_FAILURE && self->plan && self->plan->launch->no_kill;
	self->may_skip_kill_wait = only_here || (order->cause == CAUSE_TASK_FAILURE && !kills);
	const Message *message = MESSAGE(TERMINATE, terminate, (Terminate *)order);
	if (!only_here && (!source || source != self->parent))
		tree_send_up(self, message);
	if (!only_here && self->children)
		branches_send(self->children, message, source);
	if (skips_kill_wait)
		loop_timer_after(self->kill_timer, 0);
	else if (!self->recorded && !self->lingering)
		end_tasks(self, order);
	shepherd_review(self);
}

void shepherd_end(shepherd *self, end_cause cause, int signal, const char *explanation)
{
	Terminate order = { MESSAGE_OF(terminate), .cause = cause,
			    .explanation = (char *)explanation, PRESENT(signal, (uint32_t)signal) };
	if (cause == CAUSE_LAUNCH_FAILURE)
		message_set(&order, exit_status, 1);
	shepherd_terminate(self, &order, NULL);
}

static bool start_step(shepherd *self, Launch *launch, GError **error)
{
	if (!schema_check(MESSAGE(LAUNCH, launch, launch), "the node's agent", error))
		return false;
	self->plan = plan_new(launch, self->pool, error);
	if (!self->plan)
		return false;
	self->here = &self->plan->nodes[launch->node];
	self->job = self->here->part->granted->job;
	self->step = self->here->part->granted->step;
	self->spec = self->here->part->tasks;
	self->env = variables_for_node(self);
	bool prepared = !launch->has_x11_cookie || x11_open(self, error);
	umask(self->spec->umask & 0777);
	prepared = prepared && (self->step->id == STEP_BATCH || mpi_offer(self, error));
	/* What may be tried again must not have started on other nodes. */
	prepared = prepared && tasks_start_first(self, error);
	if (prepared || (*error)->code != ERROR_EXHAUSTED)
		tree_open_children(self);
	return prepared && tasks_start_rest(self, error);
}

/* For a shepherd that has started nothing, here or below. It has not answered its parent, which
 * therefore dials again. */
G_NORETURN static void leave_unstarted(shepherd *self, const GError *why)
{
	bool may_pass = why->code == ERROR_EXHAUSTED;
	g_autofree char *located = g_strdup_printf("on %s: %s", self->spawn->node, why->message);
	StepResult result = self->result;
	result.key = self->spawn->grant->key;
	result.cause = may_pass ? CAUSE_NOT_STARTED : CAUSE_LAUNCH_FAILURE;
	result.wait_status = W_EXITCODE(!may_pass, 0);
	result.explanation = may_pass ? why->message : located;
	result.end_us = clock_now_us();
	result.usage = message_new(self->pool, usage);
	spool_write_result(self->spool, &result, NULL);
	g_clear_pointer(&self->wireup, wireup_free);
	_exit(0);
}

void shepherd_launch(shepherd *self, const Launch *launch)
{
	bool is_first = !self->plan && !self->ending;
	g_autoptr(GError) error = NULL;
	if (is_first && !start_step(self, message_copy(self->pool, launch), &error) &&
	    error->code == ERROR_EXHAUSTED && !self->unfinished &&
	    (!self->children || branches_finished(self->children)))
		leave_unstarted(self, error);
	if (self->parent)
		tree_greet_parent(self);
	if (!is_first)
		return;
	if (error) {
		g_autofree char *explanation =
			g_strdup_printf("on %s: %s", self->spawn->node, error->message);
		log_error("job %u: %s", self->spawn->grant->key->job, error->message);
		if (self->notes >= 0)
			output_note(self, "%s", error->message);
		shepherd_end(self, CAUSE_LAUNCH_FAILURE, SIGKILL, explanation);
	} else {
		sattach_on_launch(self);
	}
	shepherd_review(self);
}

static void on_child_signal(void *context, int number)
{
	tasks_reap(context);
	shepherd_review(context);
}

static const Spawn *read_spawn(int fd, arena *pool, GError **error)
{
	const Message *message = frame_receive(fd, pool, error);
	close(fd);
	if (message && message->body_case != MESSAGE__BODY_SPAWN)
		return fail_null(error, ERROR_PROTOCOL, "the agent sent '%s'",
				 message_kind(message));
	return message ? message->spawn : NULL;
}

static bool launch_batch(shepherd *self, GError **error)
{
	const ProtobufCBinaryData *bytes = &self->spawn->grant->launch;
	g_autoptr(arena) pool = arena_new();
	const Message *message = frame_decode(pool, bytes->data, bytes->len, error);
	if (message && message->body_case != MESSAGE__BODY_LAUNCH)
		return fail(error, ERROR_PROTOCOL, "the launch is malformed");
	if (message)
		shepherd_launch(self, message->launch);
	return message != NULL;
}

/* Stray signals, as from a job that signals all it can find, must not end it. */
static void prepare_process(void)
{
	static const int ignored[] = { SIGPIPE, SIGXFSZ, SIGTERM, SIGINT,  SIGHUP,
				       SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGTTOU };
	setsid();
	process_become_subreaper();
	for (size_t i = 0; i < G_N_ELEMENTS(ignored); i++)
		signal(ignored[i], SIG_IGN);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Fails if the spawner leaves without a step for this process. */
static bool await_step(int spawner, int fds[SOCKET_MAX_FDS])
{
	size_t count = 0;
	char byte = 0;
	socket_receive_fds(spawner, &byte, 1, fds, &count);
	close(spawner);
	if (count == SPAWN_FD_PARENT)
		fds[SPAWN_FD_PARENT] = -1;
	return count >= SPAWN_FD_PARENT;
}

/* By this a later agent reaches the socket even if a cleaner has removed it. */
static void keep_control_path(const char *path)
{
	auto_close int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
	if (fd >= 0)
		fcntl(fd, F_DUPFD_CLOEXEC, SHEPHERD_CONTROL_PATH_FD);
}

int shepherd_run(int spawner)
{
	prepare_process();
	shepherd state = { .loop = uv_default_loop(),
			   .pool = arena_new(),
			   .terminal = -1,
			   .notes = -1,
			   .result = STEP_RESULT__INIT };
	shepherd *self = &state;
	self->kill_timer = loop_timer_new(self->loop, on_kill_timer, self);
	loop_signal_new(self->loop, SIGCHLD, on_child_signal, self);
	int fds[SOCKET_MAX_FDS];
	if (!await_step(spawner, fds))
		return 0;
	prctl(PR_SET_NAME, SHEPHERD_NAME);
	self->spool = fds[SPAWN_FD_SPOOL];
	g_autoptr(GError) error = NULL;
	self->spawn = read_spawn(fds[SPAWN_FD_MESSAGE], self->pool, &error);
	self->processes = (step_processes){ getpid(), self->spawn ? self->spawn->cgroup : NULL };
	if (!self->spawn || !spool_claim(self->spool, &error)) {
		log_error("a shepherd could not start: %s", error->message);
		return 1;
	}
	keep_control_path(self->spawn->control_path);
	if (identity_assume(self->spawn, &self->processes, &error)) {
		self->method = method_for(self->processes.group);
		self->control = listener_new(self->loop, fds[SPAWN_FD_CONTROL], on_agent, self);
		if (fds[SPAWN_FD_PARENT] >= 0)
			tree_open_parent(self, fds[SPAWN_FD_PARENT]);
		else if (self->spawn->grant->has_launch)
			launch_batch(self, &error);
		else
			fail(&error, ERROR_EXHAUSTED,
			     "its spawner had no descriptor left for the dial");
	}
	if (error)
		leave_unstarted(self, error);
	while (!self->finished || (self->parent && link_backlog(self->parent)))
		uv_run(self->loop, UV_RUN_ONCE);
	g_clear_pointer(&self->wireup, wireup_free);
	/* The agent need not wait for this process to be torn down. */
	control_hang_up(self);
	sattach_finish(self);
	tree_close_parent(self);
	return 0;
}
