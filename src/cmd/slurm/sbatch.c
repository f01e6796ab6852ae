/* sbatch: submits a script, and with --wait follows the job to its end. request_parse has checked
 * all input by the time that the controller first hears of it. */
#include <stdio.h>
#include <sys/wait.h>

#include "cmd/command.h"
#include "cmd/common/client.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/job_options.h"
#include "cmd/common/submission.h"

#define DEFAULT_OUTPUT "slurm-%j.out"
#define DEFAULT_ARRAY_OUTPUT "slurm-%A_%a.out"

static TaskSpec *describe_batch_step(const request *asked)
{
	TaskSpec *batch = asked->components[0].tasks;
	Streams *streams = batch->streams;
	if (!streams->output)
		streams->output =
			asked->components[0].job->array ? DEFAULT_ARRAY_OUTPUT : DEFAULT_OUTPUT;
	/* Two descriptors for one file would write over each other. */
	if (!g_strcmp0(streams->error, streams->output))
		streams->error = NULL;
	if (!g_strcmp0(streams->input, "/dev/null"))
		streams->input = NULL;
	/* This is meant for the job's steps, which find it in the environment. */
	batch->mem_bind = NULL;
	return batch;
}

static Submit *describe_submission(request *asked)
{
	arena *pool = asked->pool;
	Submit *submit = submission_new(asked, OWNER_SCRIPT, asked->script_name);
	submit->watch = asked->wait && !asked->test_only;
	submit->components[0]->batch = describe_batch_step(asked);
	message_set(submit, script, asked->script);

	environment_set(asked->components[0].exported, "SLURM_JOB_DEPENDENCY",
			submit->components[0]->dependency);
	ProtobufCBinaryData variables = { 0 };
	variables.data = arena_adopt(
		pool, g_bytes_unref_to_data(environment_pack(asked->components[0].exported),
					    &variables.len));
	message_set(submit, environment, variables);
	return submit;
}

static void announce(const request *asked, const Submitted *submitted)
{
	if (asked->quiet)
		return;
	for (size_t i = 0; i < submitted->n_messages; i++)
		report_warning("%s", submitted->messages[i]);
	printf("%s%u", asked->parsable ? "" : "Submitted batch job ", submitted->job);
	if (asked->clusters)
		printf("%s%s", asked->parsable ? ";" : " on cluster ", submitted->cluster);
	putchar('\n');
	/* A caller of --wait may want the id while the job runs. */
	fflush(stdout);
}

/* As in Slurm: the script's exit code, and 1 if a signal ended it or it could not run. */
static int exit_status_of(const JobRecord *job)
{
	if (!WIFEXITED(job->wait_status))
		return 1;
	int code = WEXITSTATUS(job->wait_status);
	return code || job->state == JOB_COMPLETED || job->state == JOB_CANCELLED ? code : 1;
}

/* The job's record if `message` tells of its last attempt's end, or else NULL. */
static const JobRecord *ended_job(const Message *message)
{
	if (message->body_case != MESSAGE__BODY_JOB_UPDATE)
		return NULL;
	const JobUpdate *update = message->job_update;
	if (update->stage != JOB_UPDATE__STAGE__ENDED || !update->n_components)
		return NULL;
	const JobRecord *job = update->components[0];
	return job_state_is_final(job->state) && job->state != JOB_REQUEUED ? job : NULL;
}

static int await_end(client *controller, uint32_t id)
{
	for (;;) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) error = NULL;
		Message *message = client_receive(controller, pool, &error);
		if (!message) {
			g_autofree char *doing = g_strdup_printf("Unable to wait for job %u", id);
			report_failure(doing, error);
			return request_failure_status();
		}
		const JobRecord *job = ended_job(message);
		if (job && message->job_update->has_array_wait_status) {
			int worst = message->job_update->array_wait_status;
			return WIFEXITED(worst) ? WEXITSTATUS(worst) : 1;
		}
		if (job)
			return exit_status_of(job);
	}
}

int sbatch_main(int argc, char **argv)
{
	int status = 0;
	g_autoptr(request) asked = request_parse(SBATCH, argc, argv, &status);
	if (!asked)
		return status;
	Submit *submit = describe_submission(asked);
	g_autoptr(client) controller = submission_choose_cluster(asked, submit);
	if (!controller)
		return request_failure_status();
	g_autoptr(GError) error = NULL;
	/* After a break, the request's id finds the same job again. */
	Message *answer = client_subscribe(controller, MESSAGE(SUBMIT, submit, submit), &error)
				  ? client_receive(controller, asked->pool, &error)
				  : NULL;
	answer = client_check_kind(
		answer, submit->test_only ? MESSAGE__BODY_FORECAST : MESSAGE__BODY_SUBMITTED,
		&error);
	if (!answer) {
		submission_report_refusal(submit, "Batch job submission failed", error);
		return request_failure_status();
	}
	if (submit->test_only) {
		submission_report_forecast(answer->forecast);
		return 0;
	}
	announce(asked, answer->submitted);
	return submit->watch ? await_end(controller, answer->submitted->job) : 0;
}
