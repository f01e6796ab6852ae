#include "cmd/slurm/sbcast/transfer.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/common/diagnostics.h"
#include "core/states.h"
#include "node/launch/branches.h"

#define RECORD_WAIT_MS 2000

typedef struct {
	job_link *to;
	const transfer_source *source;
	const plan *plan;
	branches *tree;
	size_t nodes_ready, nodes_done;
	uint64_t bytes_sent;
	bool all_sent, told_of_wait;
	int status;
} transfer;

static LaunchPart *describe_part(StepPart *granted, arena *pool)
{
	static char *argv[] = { "sbcast" };
	LaunchPart *part = message_new(pool, launch_part);
	part->granted = granted;
	part->tasks = message_new(pool, task_spec);
	part->tasks->argv = argv;
	part->tasks->n_argv = 1;
	part->tasks->work_dir = "/";
	part->tasks->streams = message_new(pool, streams);
	part->n_task_nodes = granted->step->n_shares;
	part->task_nodes = arena_array(pool, uint32_t, part->n_task_nodes);
	for (uint32_t i = 0; i < part->n_task_nodes; i++)
		part->task_nodes[i] = i;
	return part;
}

static Launch *describe(const StepGranted *granted, const transfer_source *source, arena *pool)
{
	Launch *message = message_new(pool, launch);
	message->n_parts = granted->n_parts;
	message->parts = arena_array(pool, LaunchPart *, granted->n_parts);
	for (size_t i = 0; i < granted->n_parts; i++)
		message->parts[i] = describe_part(granted->parts[i], pool);
	message->tree_width = source->fanout ? source->fanout : granted->tree_width;
	message->secret = "";
	message->broadcast = source->destination;
	return message;
}

/* SIGTERM lets each node remove its piece. */
static void give_up(transfer *self, int status)
{
	if (self->status)
		return;
	self->status = status;
	Terminate order = TERMINATE__INIT;
	order.cause = CAUSE_TASK_FAILURE;
	branches_send(self->tree, MESSAGE(TERMINATE, terminate, &order), NULL);
}

static void send_chunk(transfer *self)
{
	const transfer_source *source = self->source;
	char chunk[STREAM_CHUNK_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, chunk, sizeof(chunk)));
	self->bytes_sent += (uint64_t)MAX(got, 0);
	self->all_sent = got == 0;
	if (got < 0) {
		report_error("Can't read `%s`: %s", source->name, g_strerror(errno));
		give_up(self, 1);
	} else if (self->all_sent && self->bytes_sent != source->destination->bytes) {
		report_error("`%s` changed its size while it was being sent", source->name);
		give_up(self, 1);
	} else {
		branches_send_input(self->tree, chunk, (size_t)got);
	}
}

static void on_progress(void *context)
{
	transfer *self = context;
	if (branches_finished(self->tree)) {
		job_link_wake(self->to);
		return;
	}
	while (self->nodes_ready == self->plan->node_count && !self->status && !self->all_sent &&
	       branches_input_backlog(self->tree) < STREAM_WINDOW_BYTES)
		send_chunk(self);
}

static void on_output(void *context, branch *from, const Output *output)
{
	transfer *self = context;
	branch_credit(from, output->stream, output->data.len);
	if (output->stream == STDOUT_FILENO)
		self->nodes_ready += output->data.len;
	on_progress(self);
}

static void on_exit_of_node(transfer *self, const TasksExited *exited)
{
	int status = exited->wait_status;
	self->nodes_done += !status;
	if (!status || self->status || exited->node >= self->plan->node_count)
		return;
	const Broadcast *file = self->source->destination;
	int cause = WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
	report_error("REQUEST_FILE_BCAST(%s): %s", self->plan->node_names[exited->node],
		     g_strerror(cause));
	if (cause != EEXIST)
		report_hint("that node could not write %s", file->path);
	else if (file->replace)
		report_hint("%s is not a regular file", file->path);
	else
		report_hint("--force replaces %s", file->path);
	give_up(self, cause);
}

static void on_message(void *context, branch *from, Message *message)
{
	transfer *self = context;
	if (message->body_case == MESSAGE__BODY_TASKS_EXITED) {
		on_exit_of_node(self, message->tasks_exited);
	} else if (message->body_case == MESSAGE__BODY_TERMINATE && !self->status) {
		const char *why = message->terminate->explanation;
		report_error("the copy was ended: %s", why ? why : "its step or job is over");
		give_up(self, 1);
	} else if (message->body_case == MESSAGE__BODY_NODE_LOST && !self->status &&
		   message->node_lost->node < self->plan->node_count) {
		report_error("Node failure on %s",
			     self->plan->node_names[message->node_lost->node]);
		report_hint("%s", message->node_lost->detail);
		give_up(self, 1);
	} else if (message->body_case == MESSAGE__BODY_NOTICE && !self->told_of_wait) {
		self->told_of_wait = true;
		report_info("%s", message->notice->text);
	}
}

static bool says_recorded(const event *next)
{
	return next->kind == EVENT_MESSAGE && next->message->body_case == MESSAGE__BODY_DONE;
}

/* Waits for the tree, and then a little for the step's record: a script that ends right after
 * sbcast would otherwise leave a step that looks cancelled. A second signal does not wait. */
static void await_end(transfer *self, const StepPart *first)
{
	Target step = TARGET__INIT;
	step.job = first->job->id;
	message_set(&step, step, first->step->id);
	job_link_set_retry_forever(self->to, true);
	message_set(&step, owns_step, true);
	job_link_request(self->to, MESSAGE(AWAIT_STEP, await_step, &step));
	bool recorded = false;
	while (!branches_finished(self->tree)) {
		const event *next = job_link_wait(self->to);
		recorded |= says_recorded(next);
		if (recorded)
			branches_expect_end(self->tree);
		if (next->kind == EVENT_SIGNAL && self->status)
			return;
		if (next->kind == EVENT_SIGNAL)
			give_up(self, 128 + next->signal);
	}
	job_link_set_timeout(self->to, RECORD_WAIT_MS);
	while (!recorded && job_link_is_connected(self->to)) {
		const event *next = job_link_wait(self->to);
		if (next->kind == EVENT_SIGNAL || next->kind == EVENT_TIMEOUT)
			return;
		recorded = says_recorded(next);
	}
}

int transfer_run(job_link *to, const StepGranted *granted, const transfer_source *source)
{
	static const branch_handlers handlers = { on_output, on_message, on_progress };
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	transfer self = { to, source, plan_new(describe(granted, source, pool), pool, &error) };
	if (!self.plan) {
		report_failure("Unable to launch the copy", error);
		return 1;
	}
	job_link_catch(to, SIGINT);
	job_link_catch(to, SIGTERM);
	job_link_catch(to, SIGHUP);
	self.tree = branches_open(uv_default_loop(), self.plan, 0, 1, &handlers, &self);
	await_end(&self, granted->parts[0]);
	branches_free(self.tree);
	if (!self.status && self.nodes_done != self.plan->node_count) {
		report_error("the file reached %zu of %u nodes", self.nodes_done,
			     self.plan->node_count);
		return 1;
	}
	return self.status;
}
