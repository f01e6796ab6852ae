/* sattach: finds a running step, joins its standard streams, and ends as the step does. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/number.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/job_options.h"
#include "cmd/common/listing/listing.h"
#include "cmd/slurm/srun/console.h"
#include "cmd/slurm/srun/terminal.h"
#include "core/states.h"
#include "node/launch/branches.h"
#include "node/launch/label.h"
#include "node/launch/plan.h"
#include "wire/dial.h"
#include "wire/link.h"

/* sattach's link to a step's first node, from the dial to the step's end. */

#define EVERY_TASK UINT32_MAX

typedef struct {
	uint32_t filters[3]; /* for each standard stream: a rank, or EVERY_TASK */
	bool label, layout, pty, quiet;
} attachment_options;

typedef enum {
	ATTACHMENT_FAILED, /* it has said why */
	ATTACHMENT_SHOWED_LAYOUT,
	ATTACHMENT_ENDED, /* with the step */
} attachment_outcome;

typedef struct {
	const attachment_options *options;
	wire_link *link; /* NULL when it is over */
	attachment_outcome outcome;
	uint32_t task_count; /* 0 until the step has answered */
	bool comes_labelled;
	bool *mid_line; /* two for each task */
	stdin_reader *input;
	size_t input_in_flight;
} attachment;

static void conclude(attachment *self, attachment_outcome outcome)
{
	self->outcome = outcome;
	g_clear_pointer(&self->link, link_abort);
	terminal_restore();
}

static void print_layout(const Attached *step)
{
	g_autofree char *nodelist = hostlist_fold((const char **)step->nodes, step->n_nodes);
	printf("Job step layout:\n\t%u tasks, %zu nodes (%s)\n\n", step->tasks, step->n_nodes,
	       nodelist);
	g_autofree GQueue *ranks = g_new0(GQueue, step->n_nodes);
	for (uint32_t rank = 0; rank < step->n_task_nodes; rank++) {
		if (step->task_nodes[rank] < step->n_nodes)
			g_queue_push_tail(&ranks[step->task_nodes[rank]], GUINT_TO_POINTER(rank));
	}
	for (size_t node = 0; node < step->n_nodes; node++) {
		printf("\tNode %zu (%s), %u task(s): ", node, step->nodes[node],
		       ranks[node].length);
		while (ranks[node].length)
			printf("%u ", GPOINTER_TO_UINT(g_queue_pop_head(&ranks[node])));
		putchar('\n');
	}
}

static void review_input(attachment *self)
{
	if (self->input && self->input_in_flight < STREAM_WINDOW_BYTES)
		stdin_reader_request(self->input);
}

static void on_input(void *context, const void *data, size_t size)
{
	attachment *self = context;
	if (!size)
		return;
	Input input = { MESSAGE_OF(input), .data = (ProtobufCBinaryData){ size, (uint8_t *)data },
			.rank = self->options->filters[STDIN_FILENO] };
	input.has_rank = input.rank != EVERY_TASK;
	link_send(self->link, MESSAGE(INPUT, input, &input));
	self->input_in_flight += size;
	review_input(self);
}

static bool suits_step(const attachment_options *options, const Attached *step)
{
	for (int stream = 0; stream <= STDERR_FILENO; stream++) {
		uint32_t rank = options->filters[stream];
		if (rank != EVERY_TASK && rank >= step->tasks) {
			report_error("the step has no task %u", rank);
			report_hint("its tasks are 0 to %u", step->tasks - 1);
			return false;
		}
	}
	if (options->pty && !step->on_terminal) {
		report_error("the step has no terminal");
		report_hint("--pty is for a step that was started by 'srun --pty'");
		return false;
	}
	return true;
}

static void on_attached(attachment *self, const Attached *step)
{
	if (self->options->layout) {
		print_layout(step);
		conclude(self, ATTACHMENT_SHOWED_LAYOUT);
		return;
	}
	if (!suits_step(self->options, step)) {
		conclude(self, ATTACHMENT_FAILED);
		return;
	}
	self->task_count = step->tasks;
	self->comes_labelled = step->labelled;
	self->mid_line = g_new0(bool, (size_t)step->tasks * 2);
	if (self->options->pty)
		terminal_make_raw();
	self->input = stdin_reader_new(uv_default_loop(), STDIN_FILENO, on_input, self);
	review_input(self);
}

static void write_out(attachment *self, int stream, const void *data, size_t size)
{
	if (file_write_all(stream, data, size))
		return;
	int cause = errno;
	conclude(self, ATTACHMENT_FAILED);
	if (cause != EPIPE)
		report_error("cannot write the tasks' output: %s", g_strerror(cause));
}

static void on_output(attachment *self, const Output *output)
{
	int stream = output->stream == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
	uint32_t wanted = self->options->filters[stream];
	bool from_task = output->has_rank && output->rank < self->task_count;
	if (from_task && wanted != EVERY_TASK && output->rank != wanted)
		return;
	if (!from_task || self->options->label == self->comes_labelled) {
		write_out(self, stream, output->data.data, output->data.len);
		return;
	}
	g_autofree char *label = label_format(output->rank, self->task_count);
	g_autoptr(GString) text = g_string_new(NULL);
	(self->options->label ? label_lines : label_remove)(
		text, label, (const char *)output->data.data, output->data.len,
		&self->mid_line[(size_t)output->rank * 2 + (stream == STDERR_FILENO)]);
	write_out(self, stream, text->str, text->len);
}

static void report_exits(const TasksExited *exited)
{
	int status = exited->wait_status;
	for (size_t i = 0; status && !terminal_is_raw() && i < exited->n_ranks; i++) {
		if (WIFSIGNALED(status))
			report_error("task %u killed by signal %d", exited->ranks[i],
				     WTERMSIG(status));
		else
			report_error("task %u exited with exit code %d", exited->ranks[i],
				     WEXITSTATUS(status));
	}
}

static void on_refusal(attachment *self, const Failure *failure)
{
	g_autoptr(GError) error = NULL;
	failure_to_error(failure, &error);
	report_failure("Unable to attach to the step", error);
	conclude(self, ATTACHMENT_FAILED);
}

static void on_message(void *context, Message *message)
{
	attachment *self = context;
	switch (message->body_case) {
	case MESSAGE__BODY_ATTACHED:
		on_attached(self, message->attached);
		break;
	case MESSAGE__BODY_OUTPUT:
		on_output(self, message->output);
		break;
	case MESSAGE__BODY_SKIPPED:
		if (!self->options->quiet)
			report_info("fell behind the step, and missed %" PRIu64 " bytes of output",
				    message->skipped->bytes);
		break;
	case MESSAGE__BODY_TASKS_EXITED:
		report_exits(message->tasks_exited);
		break;
	case MESSAGE__BODY_CREDIT:
		self->input_in_flight -= MIN(self->input_in_flight, message->credit->bytes);
		review_input(self);
		break;
	case MESSAGE__BODY_FAILURE:
		on_refusal(self, message->failure);
		break;
	case MESSAGE__BODY_DONE:
		conclude(self, ATTACHMENT_ENDED);
		break;
	default:
		break;
	}
}

static void on_broken(void *context, const GError *why)
{
	attachment *self = context;
	conclude(self, self->task_count ? ATTACHMENT_ENDED : ATTACHMENT_FAILED);
	if (!self->task_count) {
		report_error("Unable to attach to the step: %s", why->message);
		report_hint("the step has just ended, or has lost its first node");
	} else if (!self->options->quiet) {
		report_info("the step's first node is gone, and may have had more output");
	}
}

/* Writes block, which holds up nobody else. No signal is caught: to die is to detach. */
static attachment_outcome attachment_run(const StepPart *first, const attachment_options *options)
{
	static const link_handlers handlers = { on_message, on_broken };
	g_autoptr(GError) error = NULL;
	signal(SIGPIPE, SIG_IGN);
	attachment self = { options };
	self.link =
		dial_step(uv_default_loop(), first->addresses[0], first, &handlers, &self, &error);
	if (!self.link) {
		report_error("Unable to attach to the step: its first node does not answer");
		report_hint("%s", error->message);
		return ATTACHMENT_FAILED;
	}
	Attach asked = { MESSAGE_OF(attach), .with_layout = options->layout };
	link_send(self.link, MESSAGE(ATTACH, attach, &asked));
	while (self.link)
		uv_run(uv_default_loop(), UV_RUN_ONCE);
	g_free(self.mid_line);
	return self.outcome;
}

/* The command: finding the step. */

typedef struct {
	attachment_options view;
	bool verbose;
} settings;

static bool set_rank(void *member, const char *value)
{
	return number_parse_u32(value, 0, INT32_MAX, member) ||
	       refuse("give a task's number, from 0", "Invalid task number: %s", value);
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "label", 'l', NULL, flag_set_true, AT(view.label), "begin each line with its task" },
	{ "input-filter", 0, "TASK", set_rank, AT(view.filters[STDIN_FILENO]),
	  "send input to this task alone" },
	{ "output-filter", 0, "TASK", set_rank, AT(view.filters[STDOUT_FILENO]),
	  "show this task's output alone" },
	{ "error-filter", 0, "TASK", set_rank, AT(view.filters[STDERR_FILENO]),
	  "show this task's errors alone" },
	{ "layout", 0, NULL, flag_set_true, AT(view.layout),
	  "print where the tasks run, and exit" },
	{ "pty", 0, NULL, flag_set_true, AT(view.pty), "share the terminal of an 'srun --pty'" },
	{ "quiet", 'Q', NULL, flag_set_true, AT(view.quiet), "say nothing but errors" },
	{ "verbose", 'v', NULL, flag_set_true, AT(verbose), "name the step's nodes" },
	{ NULL },
};

static const flag_table options = {
	" JOB.STEP", "Show a running step's output, and send it input. Ctrl-C only detaches.", flags
};

static bool check_arguments(const settings *chosen, char **operands, Target *wanted)
{
	if (!operands[0] || operands[1] || !target_parse(operands[0], wanted) || !wanted->has_step)
		return refuse("name one step, such as 45.0; 'squeue -s' lists them",
			      "Failed to parse stepid from command line options");
	if (wanted->step == STEP_BATCH)
		return refuse("a batch script writes to a file, which 'scontrol show job' names",
			      "Could not get job step info: %s", error_slurm_text(ERROR_JOB_ID));
	for (int stream = 0; chosen->view.pty && stream <= STDERR_FILENO; stream++) {
		if (chosen->view.filters[stream] != EVERY_TASK)
			return refuse("only task 0 has the terminal", "--pty takes no filter");
	}
	return true;
}

static const StepPart *find_step(client *link, Target *wanted, arena *pool)
{
	g_autoptr(GError) error = NULL;
	const Message *answer = client_expect(link, MESSAGE(FIND_STEP, find_step, wanted),
					      MESSAGE__BODY_STEP_GRANTED, pool, &error);
	if (answer)
		return answer->step_granted->parts[0];
	/* Slurm has one sentence for a step that is not running, whatever the reason. */
	if (error->code == ERROR_JOB_DONE)
		error->code = ERROR_JOB_ID;
	report_failure("Could not get job step info", error);
	return NULL;
}

static GPtrArray *await_records(client *link, const StepPart *first, arena *pool, GError **error)
{
	Target step = { MESSAGE_OF(target),
			.job = first->job->het_leader ? first->job->het_leader : first->job->id,
			PRESENT(step, plan_step_id(first->step)) };
	const Message *answer =
		client_call(link, MESSAGE(AWAIT_STEP, await_step, &step), pool, error);
	while (answer && answer->body_case != MESSAGE__BODY_DONE)
		answer = client_receive(link, pool, error);
	if (!answer)
		return NULL;
	/* The first link now gets the job's events, which would come between the pages. */
	g_autoptr(client) quiet_link = client_new(NULL, CLIENT_ASKS);
	JobQuery query = { MESSAGE_OF(job_query), .jobs = &step.job, .n_jobs = 1,
			   PRESENT(raw_ids, true) };
	query.with_steps = query.all_attempts = true;
	return query_jobs(quiet_link, &query, pool, error);
}

/* From the record, which also knows of the tasks that ended before sattach came. */
static int exit_status_of(client *link, const StepPart *first, arena *pool)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) jobs = await_records(link, first, pool, &error);
	if (!jobs) {
		report_failure("Could not get the step's exit status", error);
		return request_failure_status();
	}
	int status = 0;
	FOR_POINTERS (const JobRecord *, job, jobs) {
		for (size_t j = 0; job->attempt == first->job->attempt && j < job->n_steps; j++) {
			if (plan_step_id(job->steps[j]) == plan_step_id(first->step))
				status = MAX(status,
					     process_shell_status(job->steps[j]->wait_status));
		}
	}
	return status;
}

int sattach_main(int argc, char **argv)
{
	settings chosen = { { { EVERY_TASK, EVERY_TASK, EVERY_TASK } } };
	int status = 0;
	Target wanted;
	char **operands = flags_parse(&options, argv, &chosen, &status);
	if (!operands)
		return status ? request_failure_status() : 0;
	if (!check_arguments(&chosen, operands, &wanted))
		return request_failure_status();
	g_autoptr(arena) pool = arena_new();
	g_autoptr(client) link = client_new(NULL, CLIENT_ASKS);
	const StepPart *first = find_step(link, &wanted, pool);
	if (!first)
		return request_failure_status();
	if (chosen.verbose)
		report_info("attaching to StepId=%s on %s", operands[0], first->step->nodelist);
	attachment_outcome outcome = attachment_run(first, &chosen.view);
	if (outcome == ATTACHMENT_ENDED)
		return exit_status_of(link, first, pool);
	return outcome == ATTACHMENT_FAILED ? request_failure_status() : 0;
}
