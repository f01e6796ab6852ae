#include "cmd/common/allocation.h"

#include <signal.h>
#include <unistd.h>

#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/submission.h"
#include "node/launch/branches.h"

/* Nodes usually need milliseconds to be free again. An epilog or a node that is down may take long,
 * and the job ends without its client all the same. */
#define RELEASE_WAIT_MS 2000
#define ID_WAIT_MS 200
/* For a controller that hangs, under a bare --immediate. */
#define ANSWER_WAIT_MS 10000

typedef struct {
	job_link *to;
	request *asked;
	uint32_t id;
	bool queued, granted, was_put_back;
	bool rejoins; /* updates are out of date until the repeated Submit has been answered */
	const char *unready; /* the nodes that it has, until it has said that it waits for them */
	int64_t give_up_us;  /* under --immediate */
	int signal;          /* that has come before the job's id did */
	bool timed_out;
} progress;

int allocation_immediate_status(void)
{
	const char *setting = getenv("SLURM_EXIT_IMMEDIATE");
	uint32_t status = 1;
	if (setting)
		number_parse_u32(setting, 0, 255, &status);
	return (int)status;
}

job_link *allocation_connect(request *asked, job_owner owner)
{
	static const int signals[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM
	};
	bool in_job = asked->job_id && !asked->test_only;
	client *controller =
		in_job ? submission_find_cluster(asked)
		       : submission_choose_cluster(asked, submission_new(asked, owner, NULL));
	if (!controller)
		return NULL;
	if (asked->immediate_s == 0)
		client_limit(controller, 0, TIME_NEVER);
	job_link *to = job_link_new(uv_default_loop(), controller);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		job_link_catch(to, signals[i]);
	return to;
}

void allocation_release(job_link *to, uint32_t id, int wait_status, bool withdraw)
{
	FinishJob finish = { MESSAGE_OF(finish_job), .job = id, .wait_status = wait_status,
			     .withdraw = withdraw };
	job_link_set_retry_forever(to, false);
	job_link_request(to, MESSAGE(FINISH_JOB, finish_job, &finish));
	/* An outcome is worth waiting out an outage for. A withdrawal follows from the exit anyway.
	 */
	job_link_set_timeout(to, RELEASE_WAIT_MS);
	for (;;) {
		const event *next = job_link_wait(to);
		if (next->kind == EVENT_FAILURE && !withdraw)
			report_failure("Unable to record how the job ended", next->error);
		if (next->kind == EVENT_TIMEOUT && !withdraw && !job_link_is_connected(to))
			job_link_set_timeout(to, RELEASE_WAIT_MS);
		else if (next->kind != EVENT_WAKE &&
			 (next->kind != EVENT_MESSAGE ||
			  next->message->body_case == MESSAGE__BODY_DONE))
			return;
	}
}

void allocation_report_event(const request *asked, const Message *message)
{
	if (message->body_case == MESSAGE__BODY_NOTICE)
		report_info("%s", message->notice->text);
	if (message->body_case != MESSAGE__BODY_JOB_UPDATE || !message->job_update->n_components)
		return;
	const JobUpdate *update = message->job_update;
	const JobRecord *job = update->components[0];
	if (update->stage == JOB_UPDATE__STAGE__NODE_FAILED && update->node) {
		report_error("Node failure on %s", update->node);
	} else if (update->stage == JOB_UPDATE__STAGE__LIMIT_NEAR && !asked->quiet &&
		   (asked->verbosity || isatty(STDERR_FILENO))) {
		g_autofree char *when = clock_format(job->start_us + job->time_limit_s * SECOND_US);
		report_info("Job allocation time limit to be reached at %s", when);
	}
}

static bool is_salloc(const progress *state)
{
	return state->asked->command == SALLOC;
}

static void on_submitted(progress *state, const Submitted *submitted)
{
	state->rejoins = false;
	if (state->id)
		return;
	state->id = submitted->job;
	state->queued = submitted->queued;
	if (state->asked->quiet)
		return;
	for (size_t i = 0; i < submitted->n_messages; i++)
		report_info("%s", submitted->messages[i]);
	if (state->queued && is_salloc(state))
		report_info("Pending job allocation %u", state->id);
	if (state->queued)
		report_info("job %u queued and waiting for resources", state->id);
}

static char *all_nodes(const JobUpdate *update)
{
	GString *names = g_string_new(NULL);
	for (size_t i = 0; i < update->n_components; i++)
		g_string_append_printf(names, "%s%s", i ? "," : "",
				       update->components[i]->nodelist);
	return g_string_free(names, FALSE);
}

static void on_granted(progress *state, const JobUpdate *update)
{
	const JobRecord *job = update->components[0];
	const request *asked = state->asked;
	if (state->granted)
		return;
	state->granted = true;
	job_link_set_timeout(state->to, -1);
	if (asked->quiet)
		return;
	if (state->queued)
		report_info("job %u has been allocated resources", job->id);
	if (is_salloc(state))
		report_info("Granted job allocation %u", job->id);
	if (asked->verbosity || (is_salloc(state) && job->reason == REASON_PROLOG))
		report_info("Waiting for resource configuration");
	/* With no prolog to run, an agent answers at once. */
	if (job->reason != REASON_PROLOG) {
		state->unready = arena_adopt(asked->pool, all_nodes(update));
		job_link_set_timeout(state->to, NODE_SILENCE_MS);
	}
}

static void on_timeout(progress *state)
{
	state->timed_out |= !state->granted && state->asked->immediate_s >= 0;
	if (state->granted && state->unready)
		report_info("job %u waits for an answer from %s", state->id, state->unready);
	state->unready = NULL;
}

static void on_put_back(progress *state, const JobRecord *job)
{
	state->granted = false;
	state->timed_out |= state->asked->immediate_s == 0;
	job_link_set_timeout(state->to, state->asked->immediate_s > 0
						? (int64_t)clock_ms_until(state->give_up_us)
						: -1);
	if (!state->asked->quiet && !state->was_put_back) {
		report_info("job %u could not be launched (%s)", job->id, job->explanation);
		report_info("job %u queued and waiting for resources", job->id);
	}
	state->queued = state->was_put_back = true;
}

static void report_early_end(const JobRecord *job)
{
	if (job->explanation) {
		report_error("Job allocation %u has been revoked", job->id);
		report_hint("%s", job->explanation);
	} else {
		report_info("Job has been cancelled");
		report_error("Job allocation %u has been revoked", job->id);
	}
}

/* Returns false if the job has ended. */
static bool on_update(progress *state, const JobUpdate *update, allocation *granted)
{
	const JobRecord *job = update->components[0];
	if (update->stage == JOB_UPDATE__STAGE__ENDING ||
	    update->stage == JOB_UPDATE__STAGE__ENDED) {
		report_early_end(job);
		return false;
	}
	if (update->stage == JOB_UPDATE__STAGE__PUT_BACK)
		on_put_back(state, job);
	if (update->stage == JOB_UPDATE__STAGE__GRANTED ||
	    update->stage == JOB_UPDATE__STAGE__READY)
		on_granted(state, update);
	if (update->stage != JOB_UPDATE__STAGE__READY)
		return true;
	if (state->asked->verbosity && !state->asked->quiet)
		report_info("Nodes %s are ready for job", job->nodelist);
	job_link_set_timeout(state->to, -1);
	const JobUpdate *kept = message_copy(state->asked->pool, update);
	*granted = (allocation){ job->id, kept->components,  kept->n_components,
				 kept,    state->give_up_us, state->was_put_back };
	return true;
}

static int report_refusal(const progress *state, const Submit *submit, const GError *why)
{
	const char *doing =
		is_salloc(state) ? "Job submit/allocate failed" : "Unable to allocate resources";
	submission_report_refusal(submit, doing, why);
	bool busy = why->code == ERROR_NODES_BUSY || why->code == ERROR_NODES_DOWN ||
		    why->code == ERROR_FULL;
	return submit->immediate && busy ? allocation_immediate_status() : request_failure_status();
}

/* The request is withdrawn whether or not it has been granted meanwhile. */
static int withdraw(const progress *state)
{
	if (state->id)
		allocation_release(state->to, state->id, state->signal, true);
	if (!state->signal) {
		report_error("Unable to allocate resources: %s",
			     error_slurm_text(ERROR_NODES_BUSY));
		report_hint("%s in the time that --immediate allows",
			    state->was_put_back ? "the job could not be launched"
			    : state->id         ? "no nodes came free"
						: "the controller did not take the request");
		return allocation_immediate_status();
	}
	if (state->id && !state->asked->quiet)
		report_info("Job allocation %u has been revoked", state->id);
	return request_failure_status();
}

/* Returns the command's exit status if that is over, or else -1. */
static int on_message(progress *state, const Message *message, allocation *granted)
{
	if (message->body_case == MESSAGE__BODY_FORECAST) {
		submission_report_forecast(message->forecast);
		return 0;
	}
	allocation_report_event(state->asked, message);
	if (message->body_case == MESSAGE__BODY_SUBMITTED)
		on_submitted(state, message->submitted);
	if (message->body_case == MESSAGE__BODY_JOB_UPDATE && message->job_update->n_components &&
	    !state->rejoins && !on_update(state, message->job_update, granted))
		return request_failure_status();
	return -1;
}

static bool await_ready(progress *state, const Submit *submit, allocation *granted,
			int *exit_status)
{
	*granted = (allocation){ 0 };
	for (*exit_status = state->timed_out ? withdraw(state) : -1;
	     *exit_status < 0 && !granted->id;) {
		const event *next = job_link_wait(state->to);
		bool was_leaving = state->signal || state->timed_out;
		if (next->kind == EVENT_MESSAGE)
			*exit_status = on_message(state, next->message, granted);
		else if (next->kind == EVENT_FAILURE)
			*exit_status = report_refusal(state, submit, next->error);
		else if (next->kind == EVENT_SIGNAL)
			state->signal = next->signal;
		else if (next->kind == EVENT_TIMEOUT)
			on_timeout(state);
		if (*exit_status >= 0 || !(state->signal || state->timed_out))
			continue;
		/* The job's id is worth a short wait, so that its record can show the signal.
		 * Without it, closing the link withdraws the request. */
		if (state->id || (was_leaving && next->kind != EVENT_WAKE))
			*exit_status = withdraw(state);
		else if (!was_leaving)
			job_link_set_timeout(state->to, ID_WAIT_MS);
	}
	return *exit_status < 0;
}

bool allocation_obtain(job_link *to, request *asked, Submit *submit, allocation *granted,
		       int *exit_status)
{
	submit->watch = !asked->test_only;
	job_link_request(to, MESSAGE(SUBMIT, submit, submit));
	if (asked->immediate_s >= 0)
		job_link_set_timeout(to, asked->immediate_s ? (int64_t)asked->immediate_s * 1000
							    : ANSWER_WAIT_MS);
	progress state = { to, asked,
			   .give_up_us = clock_now_us() + asked->immediate_s * SECOND_US };
	return await_ready(&state, submit, granted, exit_status);
}

bool allocation_obtain_again(job_link *to, request *asked, Submit *submit,
			     const JobRecord *put_back, allocation *granted, int *exit_status)
{
	Message again = *MESSAGE(SUBMIT, submit, submit);
	message_set(&again, repeat, true);
	job_link_set_retry_forever(to, false);
	job_link_request(to, &again);
	progress state = { to,
			   asked,
			   granted->id,
			   .was_put_back = granted->was_put_back,
			   .rejoins = true,
			   .give_up_us = granted->give_up_us };
	on_put_back(&state, put_back);
	return await_ready(&state, submit, granted, exit_status);
}
