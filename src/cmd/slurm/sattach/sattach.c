/* sattach: finds a running step, joins its standard streams, and ends as the step does. */
#include <unistd.h>

#include "base/number.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/job_options.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/listing/query.h"
#include "cmd/common/listing/target.h"
#include "cmd/slurm/sattach/attachment.h"
#include "core/states.h"
#include "node/launch/plan.h"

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
	Target step = TARGET__INIT;
	step.job = first->job->het_leader ? first->job->het_leader : first->job->id;
	message_set(&step, step, plan_step_id(first->step));
	const Message *answer =
		client_call(link, MESSAGE(AWAIT_STEP, await_step, &step), pool, error);
	while (answer && answer->body_case != MESSAGE__BODY_DONE)
		answer = client_receive(link, pool, error);
	if (!answer)
		return NULL;
	/* The first link now gets the job's news, which would come between the pages. */
	g_autoptr(client) quiet_link = client_new(NULL, CLIENT_ASKS);
	JobQuery query = JOB_QUERY__INIT;
	query.jobs = &step.job;
	query.n_jobs = 1;
	message_set(&query, raw_ids, true);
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
	for (guint i = 0; i < jobs->len; i++) {
		const JobRecord *job = jobs->pdata[i];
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
	char **operands = NULL;
	int status = 0;
	Target wanted;
	if (!flags_parse(&options, argc, argv, &chosen, &operands, &status))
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
